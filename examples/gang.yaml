# One server and two to four workers. The minimum starts whole or not at all; the other workers follow as room allows.
# fairlog submit examples/gang.yaml --wait
name: gang
resources: {cpu: 250m, memory: 64Mi}
tasks:
  - name: server
    command: echo serving; sleep 2
  - name: worker
    replicas: 4
    min_replicas: 2
    command: echo working; sleep 2
