about: A gang that a cap kept out goes first in the next cycle, alone if it is larger than the cap.
config: {max_leases_per_cycle: 2}
nodes: [{name: w, resources: {cpu: 16}}]
steps:
  - submit: {name: gang, replicas: 5, resources: {cpu: 1}}
  - submit: {name: single, count: 4, resources: {cpu: 1}}
  - cycle: 1
  - expect: {running: {gang: 0, single: 2}}
  - cycle: 1
  - expect: {running: {gang: 5, single: 2}}
  - cycle: 1
  - expect: {running: {gang: 5, single: 4}}
