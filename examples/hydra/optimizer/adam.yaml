lr: 1e-3
betas: [0.9, 0.99]
