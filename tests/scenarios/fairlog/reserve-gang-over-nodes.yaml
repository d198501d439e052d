about: A reservation covers a gang's nodes and leaves the rest.
nodes:
  - {name: w, count: 3, resources: {cpu: 4}}
steps:
  - submit: {name: old, count: 3, running_on: [w-0, w-1, w-2], resources: {cpu: 2}}
  - submit: {name: big, replicas: 2, resources: {cpu: 4}}
  - cycle: settle
  - advance: 16m
  - submit: {name: small, count: 3, resources: {cpu: 2}}
  - cycle: settle
  - expect: {running: {small: 1, big: 0}}
  - finish: {job: old}
  - cycle: settle
  - expect: {running: {big: 2}}
