"""The Python client reads and writes the wire itself. This holds it to the files in proto/."""

import dataclasses
import re
import subprocess
import tempfile
import unittest

import berth
from berth import _text_graph, _wire
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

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
                decoded = _wire.decode(getattr(berth, name), message.SerializeToString())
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
        share = _wire.decode(berth.StepShare, _wire.integer(1, 99) + _wire.text(99, "new"))
        self.assertEqual(share, berth.StepShare(berth.MemoryKind.UNSPECIFIED, 0))

    def test_the_text_schema_has_every_field_of_a_graph(self):
        names = ["double", "float", "int", "int", "int", "", "", "bool", "bytes", "", "", "bytes"]
        kinds = dict(enumerate([*names, "int", "DataType"], 1))
        seen, pending = set(), [("GraphDef", POOL.FindMessageTypeByName("tensorflow.GraphDef"))]
        while pending:
            kind, message = pending.pop()
            seen.add(message)
            self.assertCountEqual(_text_graph.SCHEMA[kind], message.fields_by_name)
            for field in message.fields:
                number, field_kind = _text_graph.SCHEMA[kind][field.name]
                self.assertEqual(number, field.number)
                if not field.message_type:
                    self.assertEqual(field_kind, kinds[field.type], field.full_name)
                elif field.message_type not in seen:
                    pending.append((field_kind, field.message_type))
        for value in POOL.FindEnumTypeByName("tensorflow.DataType").values:
            self.assertEqual(_text_graph.DATA_TYPES[value.name.encode()], value.number)

    def test_text_means_what_it_does_to_protobuf(self):
        text = r"""# A comment.
            node: < name: 'a' "b#", op: "X"; input: ["c", 'd\'']  # Another.
              unknown { deeper: [{ x: 1 }] word: WORD text: "}" }
              attr { key: "v" value { tensor { dtype: DT_INT64 tensor_content: "\000\xff\n\\é"
                int64_val: [-1, 0x10] float_val: [1.5f, -inf, 1e-3, 1e39] double_val: .1
                bool_val: [true, False] uint64_val: 18446744073709551615 } } } >"""
        expected, parsed = new_message("tensorflow.GraphDef"), new_message("tensorflow.GraphDef")
        text_format.Parse(re.sub("unknown.*", "", text), expected)
        parsed.ParseFromString(_text_graph.to_binary(text.encode()))
        self.assertEqual(parsed, expected)

    def test_the_version_is_the_servers(self):
        self.assertIn(f'"{berth.__version__}"', (ROOT / "core/base/version.h").read_text())


if __name__ == "__main__":
    unit.main()
