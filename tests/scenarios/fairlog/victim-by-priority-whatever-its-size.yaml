about: The job of the lowest priority goes first, even if it has more GPUs than are needed.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, resources: {nvidia.com/gpu: 3}}
steps:
  - submit: {name: dear, priority: 5, running_on: w, resources: {nvidia.com/gpu: 1}}
  - submit: {name: cheap, running_on: w, resources: {nvidia.com/gpu: 2}}
  - submit: {name: hot, priority_class: urgent, resources: {nvidia.com/gpu: 1}}
  - cycle: settle
  - expect: {running: {hot: 1, dear: 1}, preempted: {cheap: 1}}
