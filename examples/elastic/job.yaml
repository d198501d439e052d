# From this folder: fairlog submit --wait --workdir . job.yaml
name: train
command: [python3, train.py]
replicas: 4
min_replicas: 1
resources: {cpu: 1}
frameworks: {adaptdl: {checkpoint_path: checkpoints}}
grace_period: 10s
