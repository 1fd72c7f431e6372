"""Which Python runs the jobs."""

import os
import sys

from robust_tcav.pipeline.paths import PACKAGE, data
from robust_tcav.runner.fork_server import ADDRESS, FOR_TRAINING, JOB_SETTINGS, TRAINING_SETTINGS

# Any change to this text reruns every job, downloads too. So the interpreter's path comes through the environment.
RUN_STAGE = (
    'PYTHONPATH="$TCAV_IMPORTS" TF_NUM_INTRAOP_THREADS={threads} "$TCAV_PYTHON" -P -m robust_tcav.runner '
    "{input.task:q} {log:q} {output:q}"
)
_SETTINGS = " ".join(f"{key}={value}" for key, value in TRAINING_SETTINGS.items())
RUN_TRAINING = f'{_SETTINGS} {ADDRESS}="$(printenv {ADDRESS} || true){FOR_TRAINING}" {RUN_STAGE}'


def choose_interpreter(conda: bool, is_main_process: bool) -> None:
    os.environ.update(JOB_SETTINGS | os.environ)
    if not is_main_process:
        os.environ[ADDRESS] = ""  # a node's job must run under its scheduler, even where it could reach the socket
    if conda:
        os.environ.update({ADDRESS: ""}, TCAV_PYTHON="python", TCAV_IMPORTS=str(data() / "imports"))
    else:
        os.environ.update(TCAV_PYTHON=sys.executable, TCAV_IMPORTS=os.environ.get("PYTHONPATH", ""))


def link_package() -> None:
    """The conda environment has the libraries but not this package, which it gets without its neighbours."""
    link = data() / "imports" / PACKAGE.name
    if link.resolve() != PACKAGE.resolve():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE)
