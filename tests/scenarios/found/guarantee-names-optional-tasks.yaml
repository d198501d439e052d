about: A guarantee does not count for a job if one of its tasks, even one that need not start, asks for an unnamed GPU.
config:
  priority_classes:
    high: {priority: 10, preemptible: true}
queues:
  - {name: etl, guarantee: {cpu: 8}}
  - {name: research}
nodes:
  - {name: n, resources: {cpu: 8, nvidia.com/gpu: 8}}
steps:
  - submit: {name: train, queue: research, count: 2, priority_class: high, running_on: n, resources: {cpu: 4}}
  - submit:
      name: grab
      queue: etl
      tasks:
        - {name: launcher, resources: {cpu: 4}}
        - {name: worker, replicas: 8, min_replicas: 0, resources: {nvidia.com/gpu: 1}}
  - cycle: settle
  - expect: {running: {train: 2, grab: 0}}
  - submit:
      name: plain
      queue: etl
      tasks:
        - {name: launcher, resources: {cpu: 4}}
        - {name: worker, replicas: 8, min_replicas: 0, resources: {memory: 1Gi}}
  - cycle: settle
  - expect: {running: {train: 1, grab: 0, plain: 1}}
