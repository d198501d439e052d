about: A queue is charged its fractions, not the GPUs that they are on, also after the settings change.
queues: [{name: q, limit: {gpu: 1}}]
nodes:
  - {name: w, count: 2, resources: {gpu: 1}}
steps:
  - submit: {name: parts, queue: q, count: 7, resources: {gpu: 0.3}}
  - cycle: settle
  - expect: {running: {parts: 3}}
  - queue: {name: q, limit: {gpu: 4}}
  - cycle: settle
  - expect: {running: {parts: 6}}
