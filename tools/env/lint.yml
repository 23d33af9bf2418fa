# The linters for Python and shell. Those for C++ and Bazel are in build.yml.
channels: [conda-forge]
dependencies:
  - python=3.11
  - ruff=0.16.9
  - mypy=2.3.0
  - shellcheck=0.11.0
