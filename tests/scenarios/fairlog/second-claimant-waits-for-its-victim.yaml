about: A second claimant waits for its own victim.
config:
  priority_classes: {mid: {priority: 50, preemptible: true}, urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: low, count: 2, running_on: w, resources: {cpu: 3}}
  - executor: {stop_pods: false}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 5}}
  - cycle: 1
  - submit: {name: warm, priority_class: mid, resources: {cpu: 2}}
  - cycle: 3
  - expect: {running: {hot: 0, warm: 0}, preempted: {low: 2}}
