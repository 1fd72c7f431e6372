import pytest

from robust_tcav.runner.failures import Event, why_stopped


@pytest.mark.parametrize(
    ("said", "told"),
    [
        (
            "SLURM sbatch failed. The error message was 'sbatch: error: Memory\nsbatch: error: Batch job'.\n",
            "Slurm refused a job: sbatch: error: Memory",
        ),
        (
            "SLURM-job '7' failed, SLURM status is: 'TIMEOUT'. For further",
            "a job of fit_cavs for lack of time",
        ),
    ],
)
def test_what_slurm_says_is_passed_on(tmp_path, said, told):
    assert told in why_stopped([Event(False, "fit_cavs", said, [])], 1, [], tmp_path / "log", tmp_path)
