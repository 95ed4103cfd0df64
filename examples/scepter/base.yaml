ENV:
  SEED: 2023
SOLVER:
  NAME: Solver
  MAX_STEPS: 1000
  WORK_DIR: runs/rank${.MODEL.RANK}
  MODEL:
    NAME: Adapter
    RANK: 4
