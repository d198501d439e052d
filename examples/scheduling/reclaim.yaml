about: A queue takes room from one that is above its fair share, and stops where going on would be less fair.
queues:
  - {name: research}
  - {name: product}
nodes:
  - {name: gpu, resources: {gpu: 8}}
steps:
  - submit: {name: train, queue: research, count: 4, resources: {gpu: 2}}
  - cycle: settle
  - submit: {name: tests, queue: product, count: 2, resources: {gpu: 3}}
  - cycle: settle
  - expect:
      running: {train-0: 1, train-1: 1, train-2: 0, train-3: 0, tests-0: 1, tests-1: 0}
      preempted: {train: 2}
