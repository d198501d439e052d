# Three stages, of which the second is an array of four jobs.
# fairlog submit examples/pipeline.yaml --wait
- name: prepare
  job_set: pipeline
  command: echo preparing

- name: sweep
  job_set: pipeline
  count: 4
  depends_on: [prepare]
  command: echo trial $FAIRLOG_ARRAY_INDEX for $EPOCHS epochs
  env: {EPOCHS: 3}
  resources: {cpu: 500m, memory: 64Mi}
  time_limit: 5m
  max_retries: 1

- name: report
  job_set: pipeline
  depends_on: [sweep]
  command: echo all trials are done
