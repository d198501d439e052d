about: The hold goes where least lacks.
nodes:
  - {name: w, count: 2, resources: {cpu: 8}}
steps:
  - submit: {name: a, count: 7, running_on: w-0, resources: {cpu: 1}}
  - submit: {name: b, count: 5, running_on: w-1, resources: {cpu: 1}}
  - foreign_pod: {name: f, resources: {cpu: 4}}
  - submit: {name: c, count: 4, resources: {cpu: 1}}
  - cycle: settle
  - expect: {nodes: {c: {w-0: 1}}}
