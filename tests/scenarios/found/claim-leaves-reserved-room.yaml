about: A job that would outlast a reservation cannot get the reserved room by evicting a pod that only borrowed it.
source: a random history
nodes:
  - {name: w, resources: {cpu: 4}}
steps:
  - submit: {name: old, time_limit: 30m, resources: {cpu: 1}, running_on: w}
  - submit: {name: big, resources: {cpu: 4}}
  - submit: {name: borrower, replicas: 3, min_replicas: 1, time_limit: 5m, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {big: 0, borrower: 3}}
  - submit: {name: long, time_limit: 1h, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {borrower: 3, long: 0}, preempted: {borrower: 0}}
  - advance: 31m
  - cycle: settle
  - expect: {running: {big: 1, long: 0}}
