"""The answers for programs, as in answers.json."""

import json
from dataclasses import asdict
from typing import Any

from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.study.steps import STEPS, section_of

FORMAT_VERSION = 1


def as_json(study: str, answer: ShortAnswer) -> dict[str, Any]:
    def rows_of(name: str) -> Any:
        return json.loads(answer.tables[name].to_json(orient="records")) if name in answer.tables else []

    release = answer.release
    checks = [
        {key: value for key, value in asdict(check).items() if key not in ("failure", "is_repeat")}
        for check in release.checks
    ]
    return {
        "format_version": FORMAT_VERSION,
        "study": study,
        "text": answer.text(),
        "ranking": rows_of("ranking"),
        "effects": rows_of("effects"),
        "stamps": rows_of("stamp"),
        **{
            section.answer.json_key: rows_of(section.table or "")
            for section in map(section_of, STEPS)
            if section.answer
        },
        "warnings": answer.warnings,
        "release_check": {"result": release.result, "passed": release.result and release.passed, "checks": checks},
    }
