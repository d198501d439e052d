about: A gain that the restart would eat is not taken, and a job that is slow across nodes stays on one.
nodes: [{name: n, count: 4, resources: {gpu: 4}}]
steps:
  - submit: {name: flat, replicas: 4, min_replicas: 1, speedup: [1, 1.02, 1.03, 1.04], resources: {gpu: 1}}
  - submit: {name: local, replicas: 8, min_replicas: 1, speedup: [1, 2, 3, 4, 5, 6, 7, 8], speedup_multi_node: [1, 1, 1, 1, 2, 2, 2, 2], resources: {gpu: 1}}
  - submit: {name: pinned, preemptible: false, replicas: 8, min_replicas: 2, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}}
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - expect: {running: {flat: 1, local: 4, pinned: 2}}
  - publish: {type: curve_reported, job_id: flat, speedup: [1, 1.9, 1.5]}
  - advance: 1m
  - cycle: settle
  - expect: {running: {flat: 2, local: 4, pinned: 2}}
