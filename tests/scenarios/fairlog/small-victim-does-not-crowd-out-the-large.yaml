about: A gang takes the one large victim that would do, although a newer small one would use up what fairness allows.
queues:
  - {name: a}
  - {name: b}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: pinned, queue: b, preemptible: false, resources: {cpu: 1}, running_on: w}
  - submit: {name: kept, queue: a, preemptible: false, resources: {cpu: 3}, running_on: w}
  - submit: {name: large, queue: a, resources: {cpu: 3}, running_on: w}
  - submit: {name: small, queue: a, resources: {cpu: 1}, running_on: w}
  - submit: {name: gang, queue: b, replicas: 3, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {gang: 3, small: 1}, preempted: {large: 1}}
