about: A guarantee takes headroom from a sibling under their parent's limit.
queues:
  - {name: p, limit: {cpu: 6}}
  - {name: a, parent: p, guarantee: {cpu: 4}}
  - {name: b, parent: p, weight: 9}
nodes:
  - {name: w, resources: {cpu: 16}}
steps:
  - submit: {name: b, count: 6, queue: b, running_on: w, resources: {cpu: 1}}
  - submit: {name: a, count: 6, queue: a, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {a: 4, b: 2}, preempted: {b: 4}}
