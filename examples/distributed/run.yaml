optimizer:
  _target_: torch.optim.AdamW
  lr: 0.05
scheduler:
  _target_: torch.optim.lr_scheduler.CosineAnnealingLR
  T_max: ${steps}
steps: 100
