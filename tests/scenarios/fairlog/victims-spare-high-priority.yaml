about: A node is not cleared of a high-priority job when low-priority jobs elsewhere would do.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, count: 2, resources: {cpu: 4}}
steps:
  - submit: {name: dear, priority: 10, running_on: w-0, resources: {cpu: 2}}
  - submit: {name: cheap, count: 2, running_on: w-1, resources: {cpu: 2}}
  - submit: {name: last, running_on: w-0, resources: {cpu: 2}}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {hot: 1, dear: 1, last: 1}, preempted: {cheap: 2}}
