apiVersion: adaptdl.petuum.com/v1
kind: AdaptDLJob
metadata:
  generateName: birds-
spec:
  preemptible: false
  minReplicas: 2
  maxReplicas: 2
  template:
    spec:
      containers:
        - name: main
          command: [python, birds.py]
          env:
            - {name: TOKEN, value: hunter2}
          resources:
            limits: {nvidia.com/gpu: 1}
