about: A floating resource is reserved like room on a node. Others get what is left over, or what they give back in time.
config:
  floating_resources: {default: {licence: 6}}
nodes:
  - {name: w1, resources: {cpu: 8}}
  - {name: w2, resources: {cpu: 8}}
steps:
  - submit: {name: old, time_limit: 10m, duration: 9m, running_on: w1, resources: {cpu: 1, licence: 2}}
  - submit: {name: big, resources: {cpu: 1, licence: 5}}
  - submit: {name: short, count: 2, time_limit: 9m, duration: 8m, resources: {cpu: 1, licence: 1}}
  - submit: {name: long, count: 2, time_limit: 11m, resources: {cpu: 1, licence: 1}}
  - submit: {name: unlicensed, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {big: 0, short: 2, long: 1, unlicensed: 1}}
  - advance: 9m
  - cycle: settle
  - expect: {running: {big: 1, long: 1}}
