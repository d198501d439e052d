# fairlog apply examples/queues.yaml
config:
  priority_classes:
    urgent: {priority: 100, preemptible: false, max_fraction_per_queue: {gpu: 0.25}}
    scavenger: {priority: -10, preempts: false}

queues:
  - {name: research, weight: 2, limit: {gpu: 48}}
  - {name: vision, parent: research}
  - {name: language, parent: research, weight: 3}
  - {name: production, guarantee: {gpu: 16}}
