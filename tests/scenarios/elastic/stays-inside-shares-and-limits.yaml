about: Elastic jobs divide their own queue's share, give room back when another queue comes, and keep under a limit.
queues: [{name: a}, {name: b, weight: 3}]
nodes: [{name: n, resources: {gpu: 8}}]
steps:
  - submit: {name: first, queue: a, replicas: 8, min_replicas: 1, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}}
  - cycle: settle
  - advance: 1m
  - cycle: settle
  - expect: {running: {first: 8}}
  - submit: {name: second, queue: b, replicas: 8, min_replicas: 1, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {first: 7, second: 1}}
  - advance: 1m
  - cycle: settle
  - expect: {running: {first: 2, second: 6}}
  - queue: {name: b, limit: {gpu: 3}}
  - advance: 1m
  - cycle: settle
  - expect: {running: {first: 5, second: 3}}
