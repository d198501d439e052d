about: Small jobs cannot starve one that needs every licence, though a higher class still overrides its reservation.
config:
  floating_resources: {default: {licence: 2}}
  priority_classes: {urgent: {priority: 100}}
nodes:
  - {name: w1, resources: {cpu: 8}}
  - {name: w2, resources: {cpu: 8}}
steps:
  - submit: {name: first, duration: 20m, preemptible: false, running_on: w1, resources: {cpu: 1, licence: 1}}
  - submit: {name: second, duration: 30m, preemptible: false, running_on: w1, resources: {cpu: 1, licence: 1}}
  - submit: {name: big, resources: {cpu: 1, licence: 2}}
  - submit: {name: small, count: 4, duration: 20m, resources: {cpu: 1, licence: 1}}
  - cycle: settle
  - advance: 20m
  - cycle: settle
  - expect: {running: {big: 0, small: 0}, state: {first: succeeded}}
  - submit: {name: rush, priority_class: urgent, duration: 5m, resources: {cpu: 1, licence: 1}}
  - cycle: settle
  - expect: {running: {rush: 1}}
  - advance: 10m
  - cycle: settle
  - expect: {running: {big: 1, small: 0}}
