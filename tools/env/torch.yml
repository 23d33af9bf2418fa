# PyTorch as a client and as the oracle.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - transformers
  - accelerate
  - grpcio
