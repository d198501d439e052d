about: A guarantee of CPU does not shelter a job whose optional task asks for a GPU.
config:
  priority_classes:
    high: {priority: 10, preemptible: true}
queues:
  - {name: etl, guarantee: {cpu: 8}}
  - {name: research}
nodes:
  - {name: n, resources: {cpu: 8, nvidia.com/gpu: 8}}
steps:
  - submit:
      name: grab
      queue: etl
      tasks:
        - {name: launcher, resources: {cpu: 8}}
        - {name: worker, replicas: 2, min_replicas: 0, resources: {nvidia.com/gpu: 1}}
  - cycle: settle
  - submit: {name: train, queue: research, priority_class: high, resources: {cpu: 4}}
  - cycle: settle
  - expect: {running: {train: 1, grab: 0}}
