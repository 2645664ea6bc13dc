"""Writes wire.proto's descriptors as a JavaScript module: tables for the codec, and JSDoc types."""

import json

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet

# Any other scalar fails here, rather than being misread by the codec.
SCALARS = {
    "bool": "boolean",
    "string": "string",
    "bytes": "Uint8Array",
    "uint32": "number",
    "sint32": "number",
    "uint64": "number | bigint",
    "sint64": "number | bigint",
    "fixed64": "number | bigint",
}


def _kind(field) -> str:
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    return field.type_name.rpartition(".")[2] or scalar


def _describe(field, message) -> tuple[str, str]:
    """A field's (type, shape). A map's keys are strings, and its type is that of its values."""
    entries = {each.name: each for each in message.nested_type if each.options.map_entry}
    if entry := entries.get(_kind(field)):
        assert _kind(entry.field[0]) == "string", "the codec knows only maps with string keys"
        return _kind(entry.field[1]), "map"
    if field.label == field.LABEL_REPEATED:
        return _kind(field), "list"
    optional = field.proto3_optional or field.type == field.TYPE_MESSAGE
    return _kind(field), "optional" if optional else "single"


def render(descriptor_set: bytes) -> str:
    files = FileDescriptorSet.FromString(descriptor_set).file
    wire = next(each for each in files if each.name.endswith("/wire.proto"))
    js_types = SCALARS | {each.name: "string" for each in wire.enum_type}
    js_types |= {each.name: each.name for each in wire.message_type}
    lines = ["// Generated from proto/wire.proto by `make proto`. Do not edit.", ""]
    lines += ["/** @type {Record<string, Record<string, number>>} */", "export const ENUMS = {"]
    for enum in wire.enum_type:
        lines.append(f"  {enum.name}: {json.dumps({v.name: v.number for v in enum.value})},")
    lines += ["};", "", "/** @type {Record<string, [number, string, string, string][]>} */"]
    lines.append("export const MESSAGES = {")
    typedefs = []
    for message in wire.message_type:
        rows = sorted([each.number, each.name, *_describe(each, message)] for each in message.field)
        lines.append(f"  {message.name}: {json.dumps(rows)},")
        members = []
        for _, name, kind, shape in rows:
            js = js_types[kind]
            js = {"list": f"Array<{js}>", "map": f"Record<string, {js}>"}.get(shape, js)
            members.append(f"{name}{'?' * (shape == 'optional')}: {js}")
        typedefs.append(f"/** @typedef {{{{{', '.join(members)}}}}} {message.name} */")
    return "\n".join([*lines, "};", "", *typedefs, ""])
