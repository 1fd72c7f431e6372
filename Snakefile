# Robust TCAV: images → activations and gradients → CAVs → scores → figures and report.


include: "rules/common.smk"


rule all:
    input:
        plan.targets(),
        cav_files,


include: "rules/images.smk"
include: "rules/extract.smk"
include: "rules/cavs.smk"
include: "rules/scores.smk"
include: "rules/sweeps.smk"
include: "rules/captions.smk"
include: "rules/audit.smk"
include: "rules/figures.smk"
include: "rules/report.smk"
