about: What one queue does not want is divided among the others by weight, and it can take its own part back.
queues:
  - {name: research, weight: 2}
  - {name: product, weight: 1}
  - {name: analytics, weight: 1}
nodes:
  - {name: gpu, count: 3, resources: {gpu: 8}}
steps:
  - submit: {name: sweep, queue: research, count: 40, resources: {gpu: 1}}
  - submit: {name: tests, queue: product, count: 40, resources: {gpu: 1}}
  - submit: {name: reports, queue: analytics, count: 3, resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {sweep: 14, tests: 7, reports: 3}}
  - submit: {name: more, queue: analytics, count: 10, resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {sweep: 12, tests: 6, reports+more: 6}, preempted: {sweep: 2, tests: 1}}
