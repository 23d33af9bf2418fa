"""Reads deploy/docker/Dockerfile."""

import json

from tests.deploy.rig import DEPLOY


def instruction(name):
    """The argument of the last instruction called `name`."""
    lines = (DEPLOY / "docker/Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.removeprefix(name).strip() for line in lines if line.startswith(name + " ")][-1]


def default_arguments():
    return json.loads(instruction("CMD"))
