about: With short_jobs_first the shortest limit goes first across namespaces, and a long job's reservation only comes later.
config: {short_jobs_first: true}
nodes:
  - {name: w, resources: {cpu: 4}}
steps:
  - submit: {name: old, time_limit: 10h, resources: {cpu: 2}, running_on: w}
  - submit: {name: wide, namespace: a, time_limit: 1h, resources: {cpu: 4}}
  - submit: {name: unbounded, namespace: b, resources: {cpu: 2}}
  - submit: {name: medium, namespace: c, time_limit: 20h, duration: 3h, resources: {cpu: 2}}
  - submit: {name: short, namespace: c, time_limit: 15h, duration: 1h, resources: {cpu: 2}}
  - cycle: settle
  - expect: {running: {short: 1, medium: 0, unbounded: 0, wide: 0}}
  - advance: 1h
  - cycle: settle
  - expect: {running: {medium: 1, unbounded: 0, wide: 0}}
  - advance: 3h
  - cycle: settle
  - expect: {state: {medium: succeeded}, running: {unbounded: 0, wide: 0}}
  - finish: {job: old, count: 1}
  - cycle: settle
  - expect: {running: {wide: 1, unbounded: 0}}
