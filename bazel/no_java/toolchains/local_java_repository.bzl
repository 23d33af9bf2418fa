"""Stands in for Bazel's Java rules, which would download other repositories."""

def local_java_repository(**_kwargs):
    pass
