about: A job that comes earlier in the order takes free room before the big job has had its turn, so nothing binds it yet.
queues:
  - {name: a}
  - {name: b}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: old, queue: b, running_on: w, preemptible: false, time_limit: 10m, resources: {cpu: 4}}
  - submit: {name: big, queue: a, resources: {cpu: 8}}
  - submit: {name: long, queue: b, preemptible: false, resources: {cpu: 2}}
  - cycle: settle
  - expect: {running: {big: 0, long: 1}}
