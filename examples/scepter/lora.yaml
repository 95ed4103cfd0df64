_BASE: base.yaml
SOLVER:
  MODEL:
    RANK: 16
    LEARNING_RATE: 10e-4
