about: The second big job's wait starts when it is first.
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: old, running_on: w, resources: {cpu: 4}}
  - submit: {name: one, resources: {cpu: 6}}
  - submit: {name: two, resources: {cpu: 8}}
  - cycle: settle
  - advance: 20m
  - cycle: settle
  - finish: {job: old}
  - cycle: settle
  - advance: 10m
  - submit: {name: small, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {one: 1, small: 1}}
  - advance: 6m
  - submit: {name: late, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {late: 0}}
