about: The victim that gives a licence must also give the room.
config:
  floating_resources: {default: {licence: 2}}
queues:
  - {name: a}
  - {name: b}
nodes:
  - {name: w, labels: {k: w}, resources: {cpu: 2}}
  - {name: v, resources: {cpu: 2}}
steps:
  - submit: {name: here, queue: a, running_on: w, resources: {cpu: 2, licence: 1}}
  - submit: {name: there, queue: a, running_on: v, resources: {cpu: 2, licence: 1}}
  - submit: {name: b, queue: b, node_selector: {k: w}, resources: {cpu: 2, licence: 1}}
  - cycle: settle
  - expect: {running: {b: 1, there: 1}, preempted: {here: 1}}
