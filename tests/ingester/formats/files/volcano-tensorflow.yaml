apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: digits
spec:
  minAvailable: 3
  plugins:
    env: []
    svc: [--disable-network-policy]
    tensorflow: [--port=5000]
  policies:
    - {event: PodEvicted, action: RestartJob}
  tasks:
    - name: ps
      replicas: 1
      template: &template
        spec:
          restartPolicy: Never
          containers:
            - name: train
              image: digits:1
              command: [sh, -c, "python train.py --servers $(cat /etc/volcano/ps.host)"]
              ports:
                - containerPort: 5000
    - name: worker
      replicas: 2
      policies:
        - {event: TaskCompleted, action: CompleteJob}
      template: *template
