"""The release check as JUnit XML."""

import re
from xml.etree import ElementTree

from robust_tcav.audit.release import PASS, Release

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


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
