"""The diagnostics of the thesis, each in one folder. docs/development.md shows how to add one.

experiment.py  its settings and computation: a class named after the folder (see base.py)
figures.py     a function draw_<figure> for each figure
report.py      SECTION: its text, figures and advice in the report (see steps/section.py)
"""

# In the order of the report.
EXPERIMENTS = [
    "variance",
    "classifiers",
    "leave_one_out",
    "remove",
    "add_noise",
    "threshold",
    "retrain",
    "all_layers",
    "embedding",
    "sort",
    "maps",
    "dream",
    "perturb",
    "relative",
    "saliency",
    "adversarial",
    "latent",
]
