about: Of two full racks, a gang clears the one whose jobs come last.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: a, count: 2, labels: {rack: a}, resources: {cpu: 4}}
  - {name: b, count: 2, labels: {rack: b}, resources: {cpu: 4}}
steps:
  - submit: {name: first, count: 2, priority: 5, running_on: [a-0, a-1], resources: {cpu: 4}}
  - submit: {name: last, count: 2, running_on: [b-0, b-1], resources: {cpu: 4}}
  - submit: {name: g, replicas: 2, topology_key: rack, priority_class: urgent, resources: {cpu: 4}}
  - cycle: settle
  - expect: {nodes: {g: {b-0: 1, b-1: 1}}, preempted: {last: 2}}
