about: A job waits for all its dependencies, and a failure is passed down the whole chain at once.
nodes: [{name: w, resources: {cpu: 8}}]
steps:
  - submit: {name: fetch, count: 2, resources: {cpu: 1}}
  - submit: {name: train, depends_on: [fetch], resources: {cpu: 1}}
  - submit: {name: score, depends_on: [train], resources: {cpu: 1}}
  - submit: {name: report, depends_on: [score], resources: {cpu: 1}}
  - submit: {name: orphan, depends_on: [nobody], resources: {cpu: 1}}
  - cycle: 1
  - finish: {job: fetch, count: 1}
  - cycle: 1
  - expect: {state: {train: pending, orphan: failed}}
  - finish: {job: fetch, count: 1}
  - cycle: 1
  - expect: {state: {train: running, score: pending}}
  - fail: {job: train, count: 1}
  - cycle: 1
  - expect: {state: {train: failed, score: failed, report: failed}}
