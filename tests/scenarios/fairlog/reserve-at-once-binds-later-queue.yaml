about: A reservation that is due at once binds the jobs of other queues that come later in the same cycle.
queues:
  - {name: a}
  - {name: b}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: old, queue: b, running_on: w, preemptible: false, time_limit: 10m, duration: 9m, resources: {cpu: 4}}
  - submit: {name: big, queue: a, resources: {cpu: 6}}
  - submit: {name: long, queue: b, preemptible: false, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {big: 0, long: 0}}
  - advance: 9m
  - cycle: settle
  - expect: {running: {big: 1, long: 0}}
