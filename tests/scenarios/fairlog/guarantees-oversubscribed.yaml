about: Jobs within their own guarantee are not taken for another.
queues:
  - {name: a, guarantee: {cpu: 4}}
  - {name: b, guarantee: {cpu: 4}}
nodes:
  - {name: w, resources: {cpu: 6}}
steps:
  - submit: {name: b, count: 6, queue: b, running_on: w, resources: {cpu: 1}}
  - submit: {name: a, count: 4, queue: a, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {a: 2, b: 4}, preempted: {b: 2}}
