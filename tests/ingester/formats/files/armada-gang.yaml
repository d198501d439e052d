queue: physics
jobSetId: nightly
jobs:
  - namespace: lab
    priority: 2
    clientId: solver-1
    labels: {run: "of-{JobId}"}
    annotations: &gang
      armadaproject.io/gangId: solver
      armadaproject.io/gangCardinality: "3"
      armadaproject.io/gangNodeUniformityLabel: rack
    services:
      - {type: Headless, ports: [7000]}
    podSpec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: lead
          image: solver:2
          args: [--lead]
          env:
            - {name: TOKEN, value: hunter2}
          resources:
            requests: {cpu: 1, memory: 2Gi}
            limits: {cpu: 1, memory: 2Gi}
  - &follower
    namespace: lab
    priority: 5
    annotations: *gang
    podSpec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: follow
          image: solver:2
          resources:
            limits: {cpu: 1.5}
  - *follower
