about: Inside one namespace, the elastic jobs of a higher class get all that they can use before a lower class grows.
config: {priority_classes: {high: {priority: 5}}}
nodes: [{name: n, resources: {gpu: 8}}]
steps:
  - submit: {name: low, replicas: 8, min_replicas: 1, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}, running_on: n}
  - cycle: settle
  - submit: {name: high, priority_class: high, replicas: 6, min_replicas: 1, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}}
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - expect: {running: {low: 2, high: 6}}
