_base_: base.yaml
batch_sise: 64
