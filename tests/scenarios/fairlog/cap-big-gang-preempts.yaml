about: A gang over the cap preempts.
config: {max_leases_per_cycle: 2, priority_classes: {urgent: {priority: 100, preemptible: false}}}
nodes:
  - {name: w, resources: {cpu: 4}}
steps:
  - submit: {name: low, count: 4, running_on: w, resources: {cpu: 1}}
  - submit: {name: g, replicas: 3, priority_class: urgent, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {g: 3, low: 1}, preempted: {low: 3}}
