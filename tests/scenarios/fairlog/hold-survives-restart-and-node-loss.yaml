about: A hold on a lost node is given up, after a restart.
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
  - restart: true
  - node: {name: w-0, removed: true}
  - executor: {stop_pods: true}
  - cycle: settle
  - expect: {nodes: {hot: {w-1: 1}}, preempted: {low: 1, mid: 1}}
