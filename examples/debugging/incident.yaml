about: A night on two GPU nodes, for the walk-through in docs/debugging.md.
queues:
  - {name: research}
  - {name: product}
nodes:
  - {name: gpu, count: 2, resources: {nvidia.com/gpu: 8}}
steps:
  - submit: {name: finetune, queue: research, resources: {nvidia.com/gpu: 8}, duration: 4h}
  - submit: {name: pretrain, queue: research, resources: {nvidia.com/gpu: 8}, duration: 10h}
  - cycle: settle
  - advance: 3h
  - submit: {name: smoke-test, queue: product, resources: {nvidia.com/gpu: 1}, duration: 2h}
  - cycle: settle
  - advance: 1h
  - cycle: settle
  - advance: 1h
  - cycle: settle
