about: An elastic job gets its minimum at once, grows when the interval has passed, and finishes by its curve.
nodes: [{name: n, count: 2, resources: {gpu: 4}}]
steps:
  - submit: {name: e, replicas: 8, min_replicas: 1, duration: 9m, speedup: [1, 2, 3, 4, 5, 6, 7, 8], resources: {gpu: 1}}
  - cycle: settle
  - advance: 59s
  - cycle: settle
  - expect: {running: {e: 1}}
  - advance: 1s
  - cycle: settle
  - expect: {running: {e: 8}, preempted: {e: 0}}
  - advance: 59s
  - cycle: settle
  - expect: {running: {e: 8}}
  - advance: 1s
  - cycle: settle
  - expect: {state: {e: succeeded}}
