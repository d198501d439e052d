about: A minimum takes headroom from surplus.
queues:
  - {name: a, limit: {cpu: 4}}
nodes:
  - {name: w, resources: {cpu: 16}}
steps:
  - submit: {name: x, replicas: 8, min_replicas: 1, queue: a, resources: {cpu: 1}}
  - cycle: settle
  - submit: {name: y, queue: a, resources: {cpu: 2}}
  - cycle: settle
  - expect: {running: {x: 2, y: 1}, preempted: {x: 2}}
