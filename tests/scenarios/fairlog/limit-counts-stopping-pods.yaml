about: A limit is hard, so a claimant waits until its victim is gone although the node has room.
config: {priority_classes: {urgent: {priority: 100}}}
queues: [{name: a, limit: {cpu: 2}}]
nodes: [{name: w, resources: {cpu: 16}}]
steps:
  - submit: {name: low, queue: a, count: 2, resources: {cpu: 1}, running_on: w}
  - executor: {stop_pods: false}
  - submit: {name: hot, queue: a, priority_class: urgent, resources: {cpu: 1}}
  - cycle: 3
  - expect: {running: {low: 1, hot: 0}, preempted: {low: 1}}
  - executor: {stop_pods: true}
  - cycle: settle
  - expect: {running: {low: 1, hot: 1}}
