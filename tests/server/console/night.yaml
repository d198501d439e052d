about: A night that ends with a hold, a foreign pod, and more jobs than fit on a page.
queues:
  - {name: research}
  - {name: product}
nodes:
  - {name: gpu, count: 2, resources: {nvidia.com/gpu: 8}, labels: {note: "<img src=x class=injected>"}}
  - {name: shared, resources: {nvidia.com/gpu: 2}}
steps:
  - foreign_pod: {name: "<b>guest", resources: {nvidia.com/gpu: 2}, node: shared}
  - submit: {name: finetune, queue: research, resources: {nvidia.com/gpu: 8}}
  - submit: {name: pretrain, queue: research, resources: {nvidia.com/gpu: 8}}
  - cycle: settle
  - advance: 1h
  - submit: {name: sweep, count: 60, queue: research, resources: {nvidia.com/gpu: 4}}
  - cycle: settle
  - advance: 2h
  - executor: {stop_pods: false}
  - submit: {name: smoke-test, queue: product, resources: {nvidia.com/gpu: 1}}
  - cycle: settle
