about: A pod that asks nothing of a node cannot take a reserved floating resource either.
config:
  floating_resources: {default: {licence: 2}}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: old, time_limit: 10m, running_on: w, resources: {licence: 1}}
  - submit: {name: big, resources: {licence: 2}}
  - submit: {name: small, resources: {licence: 1}}
  - cycle: settle
  - expect: {running: {big: 0, small: 0}}
