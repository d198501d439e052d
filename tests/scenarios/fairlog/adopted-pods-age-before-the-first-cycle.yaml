about: A pod that already runs is as old as the time since then, whether or not a cycle has seen it.
config: {priority_classes: {batch: {min_runtime: 10m}, urgent: {priority: 100}}}
nodes: [{name: w, resources: {cpu: 1}}]
steps:
  - submit: {name: old, priority_class: batch, resources: {cpu: 1}, running_on: w}
  - advance: 11m
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {hot: 1}, preempted: {old: 1}}
