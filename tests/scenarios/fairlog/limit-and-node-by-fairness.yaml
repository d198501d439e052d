about: The one victim that fairness allows is the one that gives both headroom and room.
queues:
  - {name: p, limit: {cpu: 4}}
  - {name: a, parent: p}
  - {name: b, parent: p}
nodes:
  - {name: w, labels: {k: w}, resources: {cpu: 2}}
  - {name: v, resources: {cpu: 4}}
steps:
  - submit: {name: here, queue: a, running_on: w, resources: {cpu: 2}}
  - submit: {name: there, queue: a, running_on: v, resources: {cpu: 2}}
  - submit: {name: b, queue: b, node_selector: {k: w}, resources: {cpu: 2}}
  - cycle: settle
  - expect: {running: {b: 1, there: 1}, preempted: {here: 1}}
