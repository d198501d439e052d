about: A reservation that is due at once binds a lower class in the same cycle.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: old, running_on: w, preemptible: false, time_limit: 10m, resources: {cpu: 4}}
  - submit: {name: big, priority_class: urgent, resources: {cpu: 8}}
  - submit: {name: long, preemptible: false, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {big: 0, long: 0}}
