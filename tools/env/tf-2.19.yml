# A stock client for the tests, and the Python that runs the suites.
channels: [conda-forge]
dependencies:
  - python=3.12
  - tensorflow=2.19.1=cpu_py312*
  - grpcio=1.78.1
