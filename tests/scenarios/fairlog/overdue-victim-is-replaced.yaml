about: A victim that is still there five minutes past its grace period no longer keeps the claimant from choosing another.
config: {priority_classes: {urgent: {priority: 100}}}
nodes: [{name: w, count: 2, resources: {cpu: 1}}]
steps:
  - submit: {name: low, count: 2, resources: {cpu: 1}}
  - cycle: settle
  - executor: {stop_pods: false}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 1}}
  - cycle: settle
  - advance: 5m
  - cycle: settle
  - expect: {running: {low: 1, hot: 0}, preempted: {low-1: 1}}
  - advance: 31s
  - cycle: settle
  - expect: {running: {low: 0, hot: 0}, preempted: {low-0: 1}}
