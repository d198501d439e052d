about: Jobs leased earlier in the cycle add to their namespace's demand once, so its sibling's fair share stays protected.
config:
  floating_resources: {default: {licence: 1}}
queues: [{name: a}, {name: b}, {name: c}]
nodes:
  - {name: n0, resources: {cpu: 4}}
  - {name: n1, resources: {cpu: 8}}
  - {name: n2, resources: {cpu: 12}}
  - {name: n3, resources: {cpu: 4}}
steps:
  - submit: {name: licensed, queue: a, running_on: n1, resources: {cpu: 3, licence: 1}}
  - submit: {name: next, queue: a, resources: {cpu: 3, licence: 1}}
  - submit: {name: small, queue: c, count: 3, running_on: n2, resources: {cpu: 1}}
  - submit: {name: plain, queue: b, running_on: n2, resources: {cpu: 4}}
  - cycle: settle
  - foreign_pod: {name: f, resources: {cpu: 2}}
  - submit: {name: left, queue: b, running_on: n0, resources: {cpu: 4, licence: 1}}
  - submit: {name: right, queue: b, running_on: n3, resources: {cpu: 4, licence: 1}}
  - submit: {name: new, queue: b, namespace: y, count: 4, resources: {cpu: 2}}
  - cycle: 1
  - expect: {preempted: {plain: 0, right: 1}}
