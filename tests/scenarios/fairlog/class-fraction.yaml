about: A class fraction caps each queue, and evictions.
config: {priority_classes: {urgent: {priority: 100, preemptible: false, max_fraction_per_queue: {cpu: 0.25}}}}
queues:
  - {name: a}
  - {name: b}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: low, count: 8, running_on: w, resources: {cpu: 1}}
  - submit: {name: a, count: 4, queue: a, priority_class: urgent, resources: {cpu: 1}}
  - submit: {name: b, count: 4, queue: b, priority_class: urgent, resources: {cpu: 1}}
  - submit: {name: huge, queue: b, priority_class: urgent, resources: {cpu: 3}}
  - cycle: settle
  - expect: {running: {a: 2, b: 2, low: 4}, preempted: {low: 4}, state: {huge: pending}}
  - node: {name: v, resources: {cpu: 8}}
  - cycle: settle
  - expect: {running: {a: 4, b: 4}, state: {huge: queued}}
