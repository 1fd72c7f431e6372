# Robust TCAV: images → activations and gradients → CAVs → scores and reliance → experiments → figures and report.


include: "rules/common.smk"


rule all:
    default_target: True
    input:
        page=plan.report.page,
        answers=plan.report.answers,
        for_programs=plan.report.answers_json,
        # Snakemake would not remake a deleted file that only led to the report.
        tables=list(plan.report.tables.values()),
        figures=list(plan.report.figures.values()),
        pictures=PICTURES,
        models=plan.kept_files(),
        results=RESULTS,
        checks=all_made_by("check_models"),
        words=all_made_by("find_words"),
        manifests=all_made_by("extract"),
        cavs=all_made_by("fit_cavs"),


include: "rules/images.smk"
include: "rules/words.smk"
include: "rules/extract.smk"
include: "rules/cavs.smk"
include: "rules/scores.smk"
include: "rules/reliance.smk"
include: "rules/discovery.smk"
include: "rules/repair.smk"
include: "rules/experiments.smk"
include: "rules/report.smk"
include: "rules/demos.smk"
