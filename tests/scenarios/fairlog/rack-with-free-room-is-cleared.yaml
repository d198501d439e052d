about: A gang takes the rack where the last job alone is in its way.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: a, count: 2, labels: {rack: a}, resources: {cpu: 4}}
  - {name: b, count: 2, labels: {rack: b}, resources: {cpu: 4}}
steps:
  - submit: {name: first, count: 2, running_on: [a-0, a-1], resources: {cpu: 4}}
  - submit: {name: last, running_on: b-0, resources: {cpu: 4}}
  - submit: {name: g, replicas: 2, topology_key: rack, priority_class: urgent, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {g: 2, first: 2}, preempted: {last: 1}}
