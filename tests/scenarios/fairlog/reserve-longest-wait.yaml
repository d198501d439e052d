about: The longest wait gets the reservation, and is then safe as long as it waited.
queues:
  - {name: a}
  - {name: b}
  - {name: c}
nodes:
  - {name: w, resources: {cpu: 8}}
steps:
  - submit: {name: old, queue: c, preemptible: false, running_on: w, resources: {cpu: 4}}
  - submit: {name: first, queue: a, resources: {cpu: 8}}
  - cycle: settle
  - advance: 5m
  - submit: {name: second, queue: b, resources: {cpu: 6}}
  - cycle: settle
  - advance: 16m
  - cycle: settle
  - finish: {job: old}
  - cycle: settle
  - expect: {running: {first: 1, second: 0}}
  - cancel: {job: second}
  - submit: {name: small, queue: c, resources: {cpu: 1}}
  - advance: 20m
  - cycle: settle
  - expect: {running: {first: 1, small: 0}, preempted: {first: 0}}
  - advance: 2m
  - cycle: settle
  - expect: {running: {small: 1}, preempted: {first: 1}}
