"""Which Python runs the jobs."""

import os
import sys

from robust_tcav.pipeline.paths import PACKAGE, data
from robust_tcav.stages.warm import ADDRESS, QUIET_THREADS

# Any change to this text reruns every job, downloads too. So the interpreter's path comes through the environment.
RUN_STAGE = (
    'PYTHONPATH="$TCAV_IMPORTS" TF_NUM_INTRAOP_THREADS={threads} "$TCAV_PYTHON" -P -m robust_tcav.stages '
    "{input.task:q} {log:q} {output:q}"
)
# Where TensorFlow leaves oneDNN off, it still trains a caption network 1.5 times as fast. Not so other networks:
# InceptionV3 takes a minute a photo with it there. TensorFlow reads this on import, so the job starts cold.
# It is kept off any GPU, where training would give other weights.
RUN_TRAINING = f"TF_ENABLE_ONEDNN_OPTS=1 CUDA_VISIBLE_DEVICES= {ADDRESS}= {RUN_STAGE}"


def choose_interpreter(conda: bool, is_main_process: bool) -> None:
    os.environ.update(QUIET_THREADS | os.environ)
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
