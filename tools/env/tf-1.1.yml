# A stock client for the tests.
channels: [conda-forge]
dependencies:
  - python=3.6
  - tensorflow=1.1.0
