"""Everything that a program or a study can name: `python public_names.py` prints it, as in stored/released.json."""

import inspect
import json

import typer

import robust_tcav
from robust_tcav.cli import app
from robust_tcav.study.editor_schema import study_schema
from robust_tcav.tables import read_table


def commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield name
        yield from (f"{name} {word}" for each in command.params for word in each.opts if word.startswith("-"))


def study_keys():
    schema = json.loads(study_schema())

    def within(part, place):
        if not isinstance(part, dict):
            return
        if "$ref" in part:
            part = schema["$defs"][part["$ref"].rpartition("/")[2]]
        yield from (f"{place}: {choice}" for choice in part.get("enum", ()))
        for key, inner in part.get("properties", {}).items():
            yield (own := f"{place}.{key}".lstrip("."))
            # A model's own classes, concepts and negatives are those at the top.
            if not (place == "models.*" and key in schema["properties"]):
                yield from within(inner, own)
        yield from within(part.get("additionalProperties"), f"{place}.*")
        for inner in (*part.get("anyOf", ()), part.get("items")):
            yield from within(inner, place)

    return within(schema, "")


def python_names():
    found = {name: getattr(robust_tcav, name) for name in robust_tcav.__all__} | {"tables.read_table": read_table}
    for name in ("Cav", "Results"):
        found |= {f"{name}.{key}": value for key, value in vars(found[name]).items() if key[0] != "_"}
    for name, value in found.items():
        yield name
        if inspect.isfunction(value) or name == "Model":
            for place, each in enumerate(inspect.signature(value).parameters.values()):
                default = "" if each.default is each.empty else f"={each.default!r}"
                yield f"{name}({each.name}{default})" + (f" at {place}" if each.kind < each.KEYWORD_ONLY else "")


def public_names():
    return {each.__name__: sorted(set(each())) for each in (commands, study_keys, python_names)}


if __name__ == "__main__":
    print(json.dumps(public_names(), indent=1))
