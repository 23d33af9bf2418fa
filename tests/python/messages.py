"""The Python client reads and writes the wire itself. This holds it to the files in proto/."""

import dataclasses
import re
import subprocess
import tempfile
import unittest

import berth
from berth import _records, _wire
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tests.harness import unit
from tests.harness.server import ROOT, environment

RENAMED = {
    "Check": "CheckResponse",
    "Fact": "Diagnosis.Fact",
    "HolderShare": "MemoryHolder.Share",
    "Node": "Diagnosis.Node",
    "ServerInfo": "GetServerInfoResponse",
    "StepShare": "StepMemory.Share",
    "StepTensor": "StepMemory.Tensor",
}
POOL = descriptor_pool.DescriptorPool()


def setUpModule():
    with tempfile.NamedTemporaryFile() as out:
        protoc = environment("build") / "bin/protoc"
        flags = ["--include_imports", f"--descriptor_set_out={out.name}"]
        subprocess.run([protoc, *flags, "proto/berth/v1/api.proto"], cwd=ROOT, check=True)
        for file in descriptor_pb2.FileDescriptorSet.FromString(out.read()).file:
            POOL.Add(file)


def new_message(name):
    return message_factory.GetMessageClass(POOL.FindMessageTypeByName(name))()


def fill(message):
    """Sets every field, and returns what dataclasses.asdict should give for it."""
    expected = {}
    for field in message.DESCRIPTOR.fields:
        member = getattr(message, field.name)
        value = {field.TYPE_STRING: "é" + field.name, field.TYPE_BOOL: True}.get(field.type)
        value = value or (field.enum_type.values[-1].number if field.enum_type else -field.number)
        if field.message_type:
            value = fill(member.add() if field.is_repeated else member)
        elif field.is_repeated:
            member.append(value)
        else:
            setattr(message, field.name, value)
        expected[field.name] = [value] if field.is_repeated else value
    return expected


class MessagesTest(unittest.TestCase):
    def test_each_dataclass_has_every_field_of_its_message(self):
        names = [name for name in berth.__all__ if dataclasses.is_dataclass(getattr(berth, name))]
        self.assertIn("MemoryReport", names)
        for name in names:
            with self.subTest(name):
                message = new_message("berth.v1." + RENAMED.get(name, name))
                expected = fill(message)
                decoded = _records.decode(getattr(berth, name), message.SerializeToString())
                self.assertEqual(dataclasses.asdict(decoded), expected)

    def test_each_enum_has_every_value(self):
        for enum, name in [
            (berth.MemoryKind, "MemoryKind"),
            (berth.MemoryCause, "MemoryVerdict.Cause"),
            (berth.DiagnosisKind, "Diagnosis.Kind"),
        ]:
            values = POOL.FindEnumTypeByName("berth.v1." + name).values
            declared = {re.sub("^(MEMORY_KIND|KIND|CAUSE)_", "", v.name): v.number for v in values}
            self.assertEqual({member.name: member for member in enum}, declared)

    def test_what_only_a_newer_server_knows_is_passed_over(self):
        share = _records.decode(berth.StepShare, _wire.integer(1, 99) + _wire.text(99, "new"))
        self.assertEqual(share, berth.StepShare(berth.MemoryKind.UNSPECIFIED, 0))

    def test_the_version_is_the_servers(self):
        self.assertIn(f'"{berth.__version__}"', (ROOT / "core/base/version.h").read_text())


if __name__ == "__main__":
    unit.main()
