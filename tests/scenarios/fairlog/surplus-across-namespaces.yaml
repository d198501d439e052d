about: A minimum takes surplus from another namespace; then surplus evens out.
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: x, replicas: 8, min_replicas: 1, namespace: x, resources: {cpu: 1}}
  - cycle: settle
  - submit: {name: y, replicas: 8, min_replicas: 1, namespace: y, resources: {cpu: 1}}
  - cycle: settle
  - expect: {running: {x: 4, y: 4}, preempted: {x: 4}}
