about: A claimant whose victim lingers starts in another pool once that has room.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, resources: {cpu: 4}}
  - {name: v, pool: other, resources: {cpu: 4}}
steps:
  - submit: {name: low, running_on: w, resources: {cpu: 4}}
  - submit: {name: pin, running_on: v, preemptible: false, resources: {cpu: 4}}
  - executor: {stop_pods: false}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 4}}
  - cycle: 2
  - finish: {job: pin}
  - cycle: settle
  - expect: {nodes: {hot: {v: 1}}, preempted: {low: 1}}
