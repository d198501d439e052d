about: A lapsed hold returns only if the spec changes, across a restart.
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - foreign_pod: {name: f, resources: {cpu: 4}}
  - cycle: settle
  - advance: 3m
  - restart: true
  - cycle: settle
  - advance: 3m
  - cycle: settle
  - foreign_pod: {name: f, resources: {cpu: 4}}
  - restart: true
  - submit: {name: c, count: 12, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {c: 8}}
  - foreign_pod: {name: f, resources: {cpu: 3}}
  - finish: {job: c, count: 4}
  - cycle: settle
  - expect: {running: {c: 5}}
