# What tests/deploy and tests/package check the shipped files with.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pyyaml=6.0
  - grpcio=1.78.1
  - prometheus=2.34.0
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
  - etcd=3.4.16
  - docker-compose=5.5.1
  - zsh=5.9
  - fish=4.6.0
