about: Each pool has its reservation.
nodes:
  - {name: a, labels: {k: a}, resources: {cpu: 4}}
  - {name: b, labels: {k: b}, pool: o, resources: {cpu: 4}}
steps:
  - submit: {name: old, count: 2, running_on: [a, b], resources: {cpu: 2}}
  - submit: {name: ba, node_selector: {k: a}, resources: {cpu: 4}}
  - submit: {name: bb, node_selector: {k: b}, resources: {cpu: 4}}
  - cycle: settle
  - advance: 16m
  - submit: {name: small, count: 2, resources: {cpu: 2}}
  - cycle: settle
  - expect: {running: {small: 0}}
