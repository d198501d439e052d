about: A job without GPUs evicts an older job like itself before a newer one whose GPU it would leave idle.
config: {priority_classes: {urgent: {priority: 100}}}
nodes: [{name: w, resources: {cpu: 2, gpu: 1}}]
steps:
  - submit: {name: plain, resources: {cpu: 1}, running_on: w}
  - submit: {name: training, resources: {cpu: 1, gpu: 1}, running_on: w}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {plain: 0, training: 1, hot: 1}, preempted: {plain: 1}}
