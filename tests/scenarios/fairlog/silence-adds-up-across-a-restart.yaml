about: An executor's silence before and after a restart counts, and the downtime between does not.
config: {lease_timeout: 10m}
nodes: [{name: w, resources: {cpu: 1}}]
steps:
  - submit: {name: job, resources: {cpu: 1}}
  - cycle: settle
  - executor: {heartbeats: false}
  - advance: 6m
  - cycle: settle
  - restart: 1h
  - advance: 3m
  - cycle: settle
  - expect: {running: {job: 1}}
  - restart: 1h
  - advance: 2m
  - cycle: settle
  - expect: {running: {job: 0}, state: {job: queued}}
