about: A job that arrives when resize is due gets its room from that run, with nothing preempted.
nodes: [{name: n, resources: {gpu: 4}}]
steps:
  - submit: {name: old, replicas: 4, min_replicas: 1, speedup: [1, 2, 3, 4], resources: {gpu: 1}, running_on: n}
  - cycle: settle
  - advance: 1m
  - submit: {name: new, replicas: 4, min_replicas: 1, speedup: [1], resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {old: 3, new: 1}, preempted: {old: 0}}
