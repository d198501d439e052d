about: A later foreign hold does not eat a claimant's.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, resources: {cpu: 4}}
steps:
  - submit: {name: low, running_on: w, resources: {cpu: 4}}
  - executor: {stop_pods: false}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 4}}
  - cycle: 2
  - foreign_pod: {name: f, resources: {cpu: 2}}
  - cycle: 2
  - executor: {stop_pods: true}
  - cycle: settle
  - expect: {running: {hot: 1}, preempted: {low: 1}}
