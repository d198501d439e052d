about: A cancelled job whose pod is still stopping does not lower the fair share of other queues.
source: a random history
queues:
  - {name: a}
  - {name: b}
  - {name: c}
nodes:
  - {name: east, labels: {zone: east}, resources: {cpu: 6}}
  - {name: west, labels: {zone: west}, resources: {cpu: 6}}
steps:
  - submit: {name: half, queue: a, count: 6, resources: {cpu: 1}, running_on: east}
  - submit: {name: leaving, queue: c, resources: {cpu: 6}, running_on: west}
  - cycle: settle
  - executor: {stop_pods: false}
  - cancel: {job: leaving, count: 1}
  - submit: {name: picky, queue: b, count: 6, node_selector: {zone: east}, resources: {cpu: 1}}
  - cycle: settle
  # Two queues have jobs, so each has a fair share of 6. With three it would be 4.
  - expect: {running: {half: 6, picky: 0}, preempted: {half: 0}}
