accelerator:
  tp_size: 2
model:
  _target_: from_hyperparallel.Model.from_pretrained
  name: tiny
optimizer:
  _target_: from_hyperparallel.AdamW
  max_grad_norm: 0.5
  lr: 1e-4
