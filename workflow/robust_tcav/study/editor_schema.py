"""The study file's JSON schema, for editors. It allows the shorthands that the study's own classes read."""

import json
from typing import Any

from robust_tcav.cavs.methods import METHODS
from robust_tcav.images.filters import BUILT_IN
from robust_tcav.images.settings import GENERATORS
from robust_tcav.images.stamps import PLACES
from robust_tcav.study.schema import Study

Schema = dict[str, Any]
TEXT = {"type": ["string", "number"]}


def study_schema() -> str:
    schema = Study.model_json_schema()
    sections = schema.pop("$defs")
    schema["required"].remove("name")
    schema["title"] = "A study of Robust TCAV"
    experiments = sections["Experiments"]
    cavs = sections["CavSettings"]["properties"]
    for name, entry in experiments["properties"].items():
        experiments["properties"][name] = {"anyOf": [*entry["anyOf"], {"type": "boolean"}]}
    settings = {"type": "object", "properties": {name: kind.model_json_schema() for name, kind in METHODS.items()}}
    cavs["settings"] = settings
    cavs["methods"] = {"type": "array", "items": {"anyOf": [{"enum": list(METHODS)}, settings]}}
    shorthands: dict[str, list[Schema]] = {
        name: [TEXT] for name in ("Model", "Images", "Concept", "TargetClass", "Column")
    }
    shorthands["Negatives"] = [TEXT, {"type": "array", "items": {"$ref": "#/$defs/Images"}}]
    shorthands["Experiments"] = [{"type": "array", "items": {"enum": list(experiments["properties"])}}]
    schema["properties"]["reliance"] = {"anyOf": [{"$ref": "#/$defs/RelianceSettings"}, {"type": "boolean"}]}
    sections["Concept"]["properties"]["place"]["anyOf"].append({"type": "string", "examples": ["random", *PLACES]})
    sections["Concept"]["properties"]["edit"]["examples"] = [*BUILT_IN, "file.py:function"]
    cell = {"type": ["string", "number", "boolean", "null"]}
    for name in ("Images", "Concept", "TargetClass"):
        sections[name]["properties"]["where"]["additionalProperties"]["items"] = {
            "anyOf": [cell, {"$ref": "#/$defs/Range"}]
        }
        sections[name]["properties"] |= {key: kind.model_json_schema() for key, kind in GENERATORS.items()}
    for name in ("Concept", "Negatives"):
        keys = sections[name]["properties"]
        keys["match"]["anyOf"][0]["items"] = {"anyOf": [TEXT, keys["bands"]]}
    sections["Model"]["properties"]["labels"]["anyOf"].append({"type": "object"})
    for keys in (schema["properties"], sections["Model"]["properties"]):
        keys["classes"]["anyOf"].append(TEXT)
    rejects = schema["properties"]["rejects"]
    names = {"type": "array", "items": TEXT}
    rejects["additionalProperties"] = {"anyOf": [rejects["additionalProperties"], names]}
    schema["properties"]["rejects"] = {"anyOf": [rejects, names]}
    for key in ("train", "test"):
        sections["RepairSettings"]["properties"][key] = {"anyOf": [sections["RepairSettings"]["properties"][key], TEXT]}
    for name, section in sections.items():
        sections[name] = {"anyOf": [section, {"type": "null"}, *shorthands.get(name, [])]}
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": sections}
    return json.dumps(_as_typed(whole), indent=1) + "\n"


def _as_typed(schema: Any) -> Any:
    """A name may look like a number, one value may stand for a list, and an unknown key is an error."""
    if isinstance(schema, list):
        return [_as_typed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _as_typed(part) for key, part in schema.items() if key != "title" or "$schema" in schema}
    if schema.get("default", "") is None:  # an optional key is left out rather than set to null
        del schema["default"]
        schema["anyOf"] = [choice for choice in schema["anyOf"] if choice != {"type": "null"}]
    if len(schema.get("anyOf", ())) == 1:
        return schema.pop("anyOf")[0] | schema
    if schema.get("type") == "string" and "enum" not in schema:
        return schema | TEXT
    if schema.get("type") == "array" and "items" in schema:
        return {"anyOf": [schema, schema["items"]]}
    return schema | {"additionalProperties": False} if "properties" in schema else schema
