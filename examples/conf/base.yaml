model:
  widths: [64, 64]
optimizer:
  lr: 1e-2
  betas: [0.9, 0.99]
steps: 1000
warmup: 200
