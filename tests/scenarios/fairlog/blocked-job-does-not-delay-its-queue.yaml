about: A job that cannot start does not cost the jobs behind it their turn against another queue.
config: {actions: [enqueue, allocate]}
queues: [{name: a}, {name: b}]
nodes: [{name: w, resources: {cpu: 9}}]
steps:
  - submit: {name: pinned, resources: {cpu: 1}, running_on: w}
  - submit: {name: huge, queue: a, resources: {cpu: 9}}
  - submit: {name: small, queue: a, count: 8, resources: {cpu: 1}}
  - submit: {name: rival, queue: b, count: 8, resources: {cpu: 1}}
  - cycle: 1
  - expect: {running: {huge: 0, small: 4, rival: 4}}
