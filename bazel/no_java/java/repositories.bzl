"""Stands in for Bazel's Java rules, which would download other repositories."""

def rules_java_dependencies():
    pass

def rules_java_toolchains():
    pass
