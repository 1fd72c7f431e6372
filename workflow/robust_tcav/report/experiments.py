"""The report's section for each experiment."""

import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from robust_tcav.figures.catalogue import FIGURES, figures_for
from robust_tcav.report.galleries import Galleries
from robust_tcav.report.record import Record
from robust_tcav.tables import leading_series


@dataclass(frozen=True)
class Section:
    question: str
    introduction: str
    table: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # each heading's layout, over the table's columns


MEAN = "The CAV is the mean of the study's runs at the largest negative size."
SECTIONS = {
    "variance": Section(
        "How much does the score depend on chance?",
        "The same question was put with every seed against every negative set.",
        "variance",
        {
            "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
            "95% interval": "{score_low:.2f} to {score_high:.2f}",
            "due to the negative set": "{share_negative_set:.0%}",
            "to the seed": "{share_seed:.0%}",
            "to neither": "{share_neither:.0%}",
        },
    ),
    "classifiers": Section("Why do the methods differ?", "A demonstration that does not use your model or photos."),
    "leave_one_out": Section(
        "Does any one photo decide the answer?",
        "One run was refitted without each of its training photos. A photo with a red frame falls on the negatives' "
        "side of a CAV that did not see it, on average over the layers: check whether it belongs in the folder.",
    ),
    "remove": Section(
        "Are there enough concept photos?",
        "One run was refitted without n of the concept's training photos. The standard error follows from how far the "
        "score then moves, best at the smallest n. Four times the photos would halve it.",
        "remove_summary",
        {
            "removed": "{n} of {training_photos}",
            "original score": "{original_score:.2f}",
            "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
            "mean cosine": "{cosine_mean:.2f}",
            "standard error": "{score_error:.3f}",
        },
    ),
    "add_noise": Section(
        "Would stray photos spoil the concept?",
        "One run was refitted with n random photos added to the concept, none of them among its negatives.",
        "add_noise_summary",
        {
            "added": "{n} (β = {beta:.2f})",
            "original score": "{original_score:.2f}",
            "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
            "controls' score": "{baseline:.2f}",
            "mean cosine": "{cosine_mean:.2f}",
        },
    ),
    "threshold": Section(
        "Is the effect larger than a random direction's?",
        "In brackets is the same score with noise images in place of the class's photos.",
        "threshold",
        {
            "score": "{score:.2f} ({noise_score:.2f})",
            "sensitivity above λ": "{score_lambda:.2f} ({noise_score_lambda:.2f})",
            "its λ": "{lambda:.2g}",
            "cosine above λ": "{score_lambda_cosine:.2f} ({noise_score_lambda_cosine:.2f})",
            "λ for cosines": "{lambda_cosine:.2g}",
        },
    ),
    "retrain": Section(
        "Does the CAV mean what you meant?",
        "One run's classifier was shown the class's photos, and then refitted with further concept photos: those that "
        "the study names, or else the class photo that it rejected most firmly. Under a photo is its distance from the "
        "boundary, before and after.",
        "retrain",
        {
            "added": "{added}",
            "taken for the concept": "{original_taken:.0f} → {taken:.0f} of {photos}",
            "score": "{original_score:.2f} → {score:.2f}",
            "CAV accuracy": "{original_accuracy:.2f} → {accuracy:.2f}",
            "cosine": "{cosine:.3f}",
        },
    ),
    "all_layers": Section(
        "What do the layers say together?",
        "One CAV was fitted over the layers side by side, scaled so that each varies equally among the negatives.",
        "all_layers",
        {
            "verdict": "{verdict}",
            "alignment (95% interval)": "{alignment:+.4f} ({alignment_low:+.4f} to {alignment_high:+.4f})",
            "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
            "controls' score": "{control_score_mean:.2f}",
            "adjusted p": "{p_adjusted:.2g}",
        },
    ),
    "embedding": Section(
        "Do the layers tell the concepts apart?", "The concepts' and the negatives' photos, in two dimensions."
    ),
    "sort": Section(
        "Which photos are most like the concept?",
        f"Photos are ranked by cosine to the CAV, by distance to the concept's mean and by sensitivity. {MEAN}",
    ),
    "maps": Section(
        "Where in a photo is the concept?",
        f"The CAV was averaged over the layer's positions, and then applied at each of them. {MEAN}",
    ),
    "dream": Section("What does the CAV look like?", f"Pictures were changed by gradient ascent. {MEAN}"),
    "perturb": Section(
        "What does more of the concept do to the model?",
        f"Activations were pushed along the CAV and run through the rest of the network. {MEAN}",
        "perturb_takeover",
        {
            "most photos end as": "{winner}",
            "its photos, at α = 0 and at the end": "{already} → {taken} of {photos}",
            "α from negatives to concept": "{concept_alpha:.2f}",
            "last α": "{alpha:g}",
            "mean α of takeover": "{mean_alpha:.2f}",
        },
    ),
    "relative": Section(
        "Does the concept matter more than its rivals?",
        "These CAVs separate a concept from the others of its category, or from all others where it has none.",
        "relative",
        {
            "against": "{against}",
            "verdict": "{verdict}",
            "alignment (95% interval)": "{alignment:+.4f} ({alignment_low:+.4f} to {alignment_high:+.4f})",
            "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
            "CAV accuracy": "{accuracy:.2f}",
            "adjusted p": "{p_adjusted:.2g}",
        },
    ),
    "saliency": Section(
        "What would saliency maps have shown?", "For comparison: they use no concept, and speak of one photo each."
    ),
}


class _Cells(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return "–" if pd.isna(value) else format(value, format_spec)


def _series(table: pd.DataFrame) -> str:
    sizes = sorted(set(table.get("negative_size", ()))) if "against" not in table else []
    return f"The method {table['method'].iloc[0]}" + (
        f" with {' or '.join(map(str, sizes))} negatives" if sizes else ""
    )


def experiment_sections(
    record: Record, tables: Mapping[str, pd.DataFrame], notes: Mapping[str, list[str]]
) -> list[dict[str, Any]]:
    """`notes` has an entry for each experiment that ran."""
    galleries, sections = Galleries(record, tables), []
    figures = figures_for(tables, record.settings.photos)
    for name, own_notes in notes.items():
        section = SECTIONS[name]
        table = leading_series(tables[section.table]) if section.table else pd.DataFrame()
        columns = {key: f"{{{key}}}" for key in ("model", "set", "class", "concept", "layer") if key in table}
        columns, rows = columns | section.columns, table.to_dict("records")
        sections.append(
            {
                "name": name,
                "text": section,
                "notes": own_notes,
                "headings": list(columns),
                "rows": [[_Cells().vformat(layout, (), row) for layout in columns.values()] for row in rows],
                "series": _series(table) if rows else None,
                "galleries": galleries.of(name) if record.settings.photos else [],
                "figures": [each for each in figures if FIGURES[each].experiment == name],
            }
        )
    return sections
