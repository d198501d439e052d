about: A pod that does not start in time uses no retry, but the sixth time fails the job.
config: {start_timeout: 1m}
nodes: [{name: w, resources: {cpu: 1}}]
steps:
  - executor: {start_pods: false}
  - submit: {name: job, resources: {cpu: 1}}
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - expect: {state: {job: running}}
  - advance: 1m
  - cycle: settle
  - expect: {state: {job: failed}}
