about: Namespaces share a queue that sits at its limit, although the pool has room.
queues: [{name: a, limit: {cpu: 4}}]
nodes: [{name: w, resources: {cpu: 16}}]
steps:
  - submit: {name: early, queue: a, namespace: one, count: 8, resources: {cpu: 1}}
  - cycle: settle
  - submit: {name: late, queue: a, namespace: two, count: 8, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {early: 2, late: 2}, preempted: {early: 2}}
