about: A fraction that waits for a slow victim starts at once when enough of a shared GPU of the same node comes free.
config: {priority_classes: {high: {priority: 5}}}
nodes:
  - {name: w, resources: {gpu: 2}}
steps:
  - submit: {name: slow, resources: {gpu: 1}}
  - submit: {name: halves, count: 2, priority_class: high, resources: {gpu: 0.5}}
  - cycle: settle
  - executor: {stop_pods: false}
  - submit: {name: urgent, priority_class: high, resources: {gpu: 0.5}}
  - cycle: settle
  - expect: {running: {urgent: 0}, preempted: {slow: 1}}
  - finish: {job: halves, count: 1}
  - cycle: settle
  - expect: {running: {urgent: 1}}
