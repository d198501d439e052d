about: A fraction evicts only enough to fit, and a whole GPU takes every fraction of one device and no other.
config: {priority_classes: {high: {priority: 5}}}
nodes:
  - {name: w, resources: {cpu: 16, gpu: 2}}
steps:
  - submit: {name: quarters, count: 8, resources: {gpu: 0.25}}
  - cycle: settle
  - submit: {name: half, priority_class: high, resources: {gpu: 0.5}}
  - cycle: settle
  - expect: {running: {half: 1, quarters: 6}, preempted: {quarters: 2}}
  - submit: {name: whole, priority_class: high, resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {half: 1, whole: 1, quarters: 2}, preempted: {quarters: 4}}
