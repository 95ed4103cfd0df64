_base_: base.yaml

optimizer:
  lr: 3e-3
steps: 3000
batch_size: 64
