about: A job that is evicted whole also frees the room held for its next pod, so no further victim is needed.
config:
  priority_classes: {urgent: {priority: 100}, mid: {priority: 50, preemptible: true}}
nodes:
  - {name: n, resources: {cpu: 4}}
steps:
  - executor: {stop_pods: false}
  - submit: {name: kept, priority_class: mid, running_on: n, resources: {cpu: 1}}
  - submit: {name: leaving, running_on: n, resources: {cpu: 1}}
  - cycle: settle
  - cancel: {job: leaving}
  - submit: {name: wide, replicas: 3, min_replicas: 1, resources: {cpu: 1}}
  - cycle: settle
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 3}}
  - cycle: settle
  - expect: {preempted: {wide: 2, kept: 0}}
