about: Of two like jobs, the one that reports being nearly done gets the most replicas.
nodes: [{name: n, resources: {gpu: 8}}]
steps:
  - submit: {name: e, count: 2, replicas: 8, min_replicas: 1, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}}
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - advance: 10m
  - cycle: settle
  - expect: {running: {e-0: 4, e-1: 4}}
  - publish: {type: curve_reported, job_id: e-0, progress: 0.01}
  - publish: {type: curve_reported, job_id: e-1, progress: 0.6}
  - advance: 1m
  - cycle: settle
  - expect: {running: {e-0: 1, e-1: 7}}
