"""Load a model, to find out whether it has changed. No rule runs this, since the plan depends on its answer."""

from pathlib import Path

from robust_tcav.backends.fingerprint import take_fingerprint
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.files import write_json
from robust_tcav.core.own_code import loading


def run(output: Path, spec: NetworkSpec) -> None:
    with loading(spec.source or ""):
        fingerprint = take_fingerprint(spec)
    write_json(output, fingerprint)
