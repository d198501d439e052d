about: Room left over from a large victim is shared in the order that holds after the eviction, so nothing is evicted twice.
queues: [{name: a}, {name: b}]
nodes: [{name: w, resources: {cpu: 8}}]
steps:
  - submit: {name: whole, queue: a, resources: {cpu: 8}, running_on: w}
  - submit: {name: small, queue: a, count: 8, resources: {cpu: 1}}
  - submit: {name: rival, queue: b, count: 8, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {whole: 0, small: 4, rival: 4}, preempted: {whole: 1}}
