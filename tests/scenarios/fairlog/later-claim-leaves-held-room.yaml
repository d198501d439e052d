about: A later claimant does not start on the free room that an earlier one counts on.
config:
  priority_classes: {urgent: {priority: 100, preemptible: false}}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: low, running_on: w, resources: {cpu: 6}}
  - executor: {stop_pods: false}
  - submit: {name: hot, priority_class: urgent, resources: {cpu: 4}}
  - cycle: 2
  - submit: {name: small, preemptible: false, resources: {cpu: 2}}
  - cycle: 3
  - expect: {running: {hot: 0, small: 0}, preempted: {low: 1}}
  - executor: {stop_pods: true}
  - cycle: settle
  - expect: {running: {hot: 1, small: 1}}
