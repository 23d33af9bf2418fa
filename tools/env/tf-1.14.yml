# A stock client for the tests.
channels: [conda-forge]
dependencies:
  - python=3.7
  - tensorflow=1.14.0
