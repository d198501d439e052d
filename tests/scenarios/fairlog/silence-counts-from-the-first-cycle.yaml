about: An executor that falls silent after a single cycle loses its leases on time.
nodes: [{name: w, resources: {cpu: 1}}]
steps:
  - submit: {name: job, resources: {cpu: 1}}
  - cycle: 1
  - executor: {heartbeats: false}
  - advance: 11m
  - cycle: 1
  - expect: {running: {job: 0}, state: {job: queued}}
