data: imagenet
batch_size: 256
amp: true
