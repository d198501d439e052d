about: A foreign pod that takes held room sends the claimant elsewhere.
config:
  priority_classes: {mid: {priority: 50, preemptible: true}, urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, count: 2, resources: {cpu: 4}}
steps:
  - submit: {name: low, running_on: w-0, resources: {cpu: 4}}
  - submit: {name: mid, priority_class: mid, running_on: w-1, resources: {cpu: 4}}
  - executor: {stop_pods: false}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 4}}
  - cycle: 2
  - foreign_pod: {name: f, resources: {cpu: 1}, node: w-0}
  - executor: {stop_pods: true}
  - cycle: settle
  - expect: {nodes: {hot: {w-1: 1}}, preempted: {low: 1, mid: 1}}
