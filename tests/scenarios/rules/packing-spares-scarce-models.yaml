about: A job that accepts any model leaves alone the one that other jobs depend on, though that node is the fullest.
nodes:
  - {name: rare, resources: {gpu: 1}, labels: {nvidia.com/gpu.product: A10}}
  - {name: common, resources: {gpu: 4}, labels: {nvidia.com/gpu.product: T4}}
steps:
  - submit: {name: picky, gpu_models: A10, resources: {gpu: 0.5}}
  - cycle: settle
  - submit: {name: easy, resources: {gpu: 0.5}}
  - cycle: settle
  - submit: {name: later, gpu_models: [A10, H100], resources: {gpu: 0.5}}
  - submit: {name: absent, gpu_models: H100, resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {picky: 1, easy: 1, later: 1}, state: {absent: pending}}
