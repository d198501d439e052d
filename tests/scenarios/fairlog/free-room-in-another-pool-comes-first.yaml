about: Nothing is evicted in one pool for a job that fits free room in another.
config: {priority_classes: {urgent: {priority: 100}}}
nodes:
  - {name: first, pool: a, resources: {cpu: 1}}
  - {name: second, pool: b, resources: {cpu: 1}}
steps:
  - submit: {name: low, resources: {cpu: 1}, running_on: first}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 1}}
  - cycle: 1
  - expect: {nodes: {low: {first: 1}, hot: {second: 1}}}
