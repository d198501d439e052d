about: Siblings split their parent's limit.
queues:
  - {name: p, limit: {cpu: 6}}
  - {name: a, parent: p}
  - {name: b, parent: p}
nodes:
  - {name: w, resources: {cpu: 16}}
steps:
  - submit: {name: b, count: 6, queue: b, running_on: w, resources: {cpu: 1}}
  - submit: {name: a, count: 6, queue: a, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {a: 3, b: 3}, preempted: {b: 3}}
