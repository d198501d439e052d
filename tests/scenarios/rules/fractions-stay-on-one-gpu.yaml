about: Fractions share a GPU and never span two, and a whole GPU waits until the last fraction has left one.
nodes:
  - {name: w, resources: {cpu: 16, gpu: 2}}
steps:
  - submit: {name: first, resources: {gpu: 0.6}}
  - submit: {name: second, resources: {gpu: 0.6}}
  - submit: {name: spans, resources: {gpu: 0.5}}
  - submit: {name: joins, resources: {gpu: 0.4}}
  - submit: {name: whole, resources: {gpu: 1}}
  - cycle: settle
  - expect: {running: {first: 1, second: 1, joins: 1, spans: 0, whole: 0}}
  - cancel: {job: spans, count: 1}
  - finish: {job: first, count: 1}
  - cycle: settle
  - expect: {running: {whole: 0}}
  - finish: {job: joins, count: 1}
  - cycle: settle
  - expect: {running: {second: 1, whole: 1}}
