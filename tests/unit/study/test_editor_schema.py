import json

import jsonschema
import pytest
import yaml

from projects import REPOSITORY
from robust_tcav.study.editor_schema import study_schema
from robust_tcav.study.reading import read_study

SHORTHANDS = """
models: {a: hf://a/b, 1: {source: m.keras, pixels: [0, 1], layers: 7, size: 8, output: 1}}
classes: {no: 1}
concepts: {b: {path: b, negatives: [x, y]}}
negatives: pool
cavs: {methods: [mean, {sgd: {alpha: 0.01}}], settings: {mean: {}}}
experiments: {variance: , remove: {n: 3}, sort: true, maps: {photos: a.jpg}, retrain: {add: a.jpg, add_to: {b: c}}}
"""


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(study_schema())
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema)


@pytest.mark.parametrize(
    "text",
    [SHORTHANDS, *(file.read_text() for file in [REPOSITORY / "config.yaml", *sorted(REPOSITORY.glob("studies/*"))])],
    ids=len,
)
def test_the_schema_takes_what_the_product_takes(validator, tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    read_study(tmp_path / "study.yaml")
    keys = json.loads(json.dumps(yaml.safe_load(text)))
    validator.validate(keys)
    for wrong in ({"concept": {}}, {"cavs": {"methods": "svn"}}, {"concepts": {"a": {"path": "a", "count": 0}}}):
        assert not validator.is_valid(keys | wrong)


def test_the_published_schema_is_current():
    assert (REPOSITORY / "docs" / "study.schema.json").read_text() == study_schema()
