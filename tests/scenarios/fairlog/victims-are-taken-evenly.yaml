about: One large claim takes from two equal queues in turn, so that they need not reclaim from each other afterwards.
config: {priority_classes: {urgent: {priority: 100}}}
queues: [{name: a}, {name: b}]
nodes: [{name: w, resources: {cpu: 8}}]
steps:
  - submit: {name: left, queue: a, count: 4, resources: {cpu: 1}, running_on: w}
  - submit: {name: right, queue: b, count: 4, resources: {cpu: 1}, running_on: w}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {left: 2, right: 2, hot: 1}, preempted: {left: 2, right: 2}}
