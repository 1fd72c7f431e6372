"""The answers for programs: answers.json, and the release check as JUnit XML."""

import json
import re
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from robust_tcav.report.release import PASS, Release
from robust_tcav.report.short_answer import ShortAnswer

FORMAT_VERSION = 1
NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_json(study: str, answer: ShortAnswer) -> dict[str, Any]:
    def rows_of(name: str) -> Any:
        return json.loads(answer.tables[name].to_json(orient="records")) if name in answer.tables else []

    release = answer.release
    checks = [
        {key: value for key, value in asdict(each).items() if key not in ("failure", "is_repeat")}
        for each in release.checks
    ]
    return {
        "format_version": FORMAT_VERSION,
        "study": study,
        "text": answer.text(),
        "ranking": rows_of("ranking"),
        "effects": rows_of("effects"),
        "stamps": rows_of("stamp"),
        "components": rows_of("discover"),
        "search": rows_of("search_shares"),
        "repair": rows_of("repair"),
        "warnings": answer.warnings,
        "release_check": {"result": release.result, "passed": release.result and release.passed, "checks": checks},
    }


def as_junit(study: str, release: Release) -> str:
    """An expected concept does not decide the check, so one that does not pass is marked as skipped."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=study, tests=str(len(release.checks)), errors="0")
    for check in release.checks:
        case = ElementTree.SubElement(suite, "testcase", classname=f"{study}.{check.model}", name=check.demand)
        if check.result != PASS:
            tag = "failure" if check.decides else "skipped"
            ElementTree.SubElement(case, tag, message=check.line, type=check.result)
        ElementTree.SubElement(case, "system-out").text = check.line
    for count, tag in (("failures", "failure"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return NOT_XML.sub("\ufffd", ElementTree.tostring(root, "utf-8", xml_declaration=True).decode()) + "\n"
