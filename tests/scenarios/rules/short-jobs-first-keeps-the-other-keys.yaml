about: With short_jobs_first, equally long jobs still go by share, and inside a namespace priority still comes first.
config: {short_jobs_first: true, actions: [allocate], priority_classes: {peer: {priority: 0}}}
nodes:
  - {name: w, resources: {cpu: 20}}
steps:
  - submit: {name: a, namespace: a, count: 20}
  - submit: {name: b, namespace: b, count: 20}
  - cycle: settle
  - expect: {running: {a: 10, b: 10}}
  - submit: {name: quick, namespace: c, priority: 1, time_limit: 1m}
  - submit: {name: urgent, namespace: c, priority_class: peer, priority: 2, time_limit: 1h}
  - finish: {job: a, count: 1}
  - cycle: settle
  - expect: {running: {urgent: 1, quick: 0}}
