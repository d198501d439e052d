about: A job preempts and reclaims at once.
config:
  priority_classes: {mid: {priority: 50, preemptible: true}, urgent: {priority: 100, preemptible: false}}
queues:
  - {name: a}
  - {name: b}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: low, queue: a, running_on: w, resources: {cpu: 2}}
  - submit: {name: b, count: 3, queue: b, priority_class: mid, running_on: w, resources: {cpu: 2}}
  - submit: {name: a, queue: a, priority_class: mid, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {a: 1, b: 2, low: 0}, preempted: {low: 1, b: 1}}
