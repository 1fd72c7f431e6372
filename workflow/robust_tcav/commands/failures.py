"""Why a run stopped, where no job of this machine said so itself."""

import re
from contextlib import suppress
from pathlib import Path

from robust_tcav.messages import DISK_FULL

LOG_TIME = r"[\d-]+ [\d:,]+ "


def why_stopped(said: str, log: Path, folder: Path) -> str:
    """`said` is Snakemake's output, which `log` holds too."""
    if refused := re.search(r"sbatch failed. The error message was '(.*?)'\.$", said, re.MULTILINE | re.DOTALL):
        return (
            f"Slurm refused a job: {refused[1]}\nGive your account and partition with --default-resources "
            "slurm_account=NAME slurm_partition=NAME, or ask for less with --cores or --set-resources."
        )
    if ended := re.findall(r"(?:Error in rule (\w+):\n)? +message: .*SLURM status is: '(TIMEOUT|OUT_OF_MEMORY)", said):
        name, status = ended[-1]
        lack, setting = ("time", "runtime=MINUTES") if status == "TIMEOUT" else ("memory", "mem_mb=MEGABYTES")
        job = f"a job of {name}" if name else f"a group of jobs, which {log} lists,"
        return f"Slurm ended {job} for lack of {lack}. Run again with --set-resources {name or 'RULE'}:{setting}."
    if refused := re.search(r"^(?:snakemake|__main__\.py|\S*python.* -m snakemake): error: (.*)", said, re.MULTILINE):
        return f"Snakemake refused the options: {refused[1]}"
    if "No space left on device" in said or "Disk quota exceeded" in said:
        return DISK_FULL
    # What a job says on a cluster's node reaches only its log.
    for name in re.findall(r"^ +log: (.*?\.log)\b.* \(check log file", said, re.MULTILINE)[::-1]:
        with suppress(OSError):
            text = (folder / name).read_text(encoding="utf-8", errors="replace")
            if error := re.search(rf"^{LOG_TIME}Error: (.*)", text, re.MULTILINE | re.DOTALL):
                return re.sub(rf"(?m)^{LOG_TIME}", "", error[1]).strip()
    ending = "\n".join(said.splitlines()[-8:])
    return f"Snakemake stopped. The end of {log}:\n{ending}"
