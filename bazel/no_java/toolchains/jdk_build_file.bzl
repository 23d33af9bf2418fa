"""Stands in for Bazel's Java rules, which would download other repositories."""

JDK_BUILD_TEMPLATE = ""
