defaults:
  - optimizer: adam
  - _self_

optimizer:
  lr: 0.05
steps: 1000
