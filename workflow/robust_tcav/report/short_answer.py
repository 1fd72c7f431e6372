"""A study's answer in a screenful. The terminal, the report, answers.json and a notebook all start from it."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import pandas as pd

from robust_tcav.audit.judgements import find_judgements
from robust_tcav.audit.release import Release, check_release
from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import QUESTION, Row, Table, Tables, leading_series
from robust_tcav.reliance.effect_sizes import COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE, LARGE, RELIES
from robust_tcav.reliance.rows import RankingRow
from robust_tcav.reliance.sentences import advice_for, finding_sentence, raised_sentences, stamp_sentence
from robust_tcav.reliance.thresholds import ThresholdsByModel
from robust_tcav.report.concept_cards import CONCEPTS, concept_cards
from robust_tcav.report.notes import Note
from robust_tcav.steps.cards import Card
from robust_tcav.steps.record import ModelRecord
from robust_tcav.steps.section import AnswerPart, NewModel
from robust_tcav.study.steps import STEPS, section_of, settings_class
from robust_tcav.tcav.sentences import by_layer, find_answers

MOST_LINES = 20  # of each kind, in the terminal
WIDTH = 120


@dataclass(frozen=True)
class Finding:
    """A concept that a class relies on, or that counts against it."""

    row: RankingRow
    sentence: str

    @property
    def question(self) -> tuple[str, ...]:
        return self.row["model"], self.row["class"], self.row["concept"]


@dataclass(frozen=True)
class ModelAnswer:
    name: str
    findings: list[Finding]
    others: list[str]  # a line for the concepts that do not matter, and some for the inconclusive
    stamps: list[str]  # what a stamp or an edit does, as far as the findings do not tell it
    steps: dict[str, list[str]]  # the lines of each step that has some


@dataclass(frozen=True)
class ShortAnswer:
    tables: Tables
    records: Mapping[str, ModelRecord]
    thresholds: ThresholdsByModel
    notes: Sequence[Note]
    folder: str = ""  # of the report, as a study would name it
    unconfirmed: Mapping[str, str | None] = field(default_factory=dict)  # as in the settings

    @cached_property
    def release(self) -> Release:
        return check_release(self.tables, self.thresholds, self.unconfirmed)

    @cached_property
    def warnings(self) -> list[str]:
        return [note.text for note in self.notes if note.serious]

    @cached_property
    def models(self) -> list[ModelAnswer]:
        answers = []
        for name, record in self.records.items():
            rows: list[RankingRow] = self._rows("ranking", name)
            told = [row for row in rows if row["finding"] in LARGE and not row["mirrored"]]
            shown = [Finding(row, finding_sentence(row)) for row in told]
            added = [] if rows else self._rows("stamp", name)
            stamps = [stamp_sentence(row, record.photos.concepts[row["concept"]].addition) for row in added]
            if record.model.info.class_count > 2:  # of two, the findings have said it
                stamps += raised_sentences(self._rows("raised", name), record.model.info.class_count)
            steps = self._lines_of_steps(name)
            if rows or stamps or steps:
                answers.append(ModelAnswer(name, shown, list(_others(rows)), stamps, steps))
        return answers

    @cached_property
    def parts(self) -> dict[str, AnswerPart]:
        """By step, for those that ran and that add to the short answer."""
        sections = {name: section_of(name) for name in STEPS}
        return {
            name: section.answer
            for name, section in sections.items()
            if section.answer and section.table in self.tables
        }

    @property
    def ranking(self) -> list[Row]:
        return list(self.tables["ranking"].to_dict("records")) if "ranking" in self.tables else []

    @cached_property
    def cards(self) -> dict[str, list[Card]]:
        """Those of the study's concepts, and then each step's."""
        cards = {CONCEPTS: concept_cards(self.tables)}
        for step, part in self.parts.items():
            if part.cards:
                cards[step] = list(part.cards(self.tables, self.folder))
        return cards

    def lines_beside_cards(self, model: ModelAnswer) -> list[str]:
        of_steps = (lines for step, lines in model.steps.items() if step not in self.cards)
        return [*model.stamps, *chain.from_iterable(of_steps)]

    def new_models(self, model: str) -> Iterator[NewModel]:
        for step, part in self.parts.items():
            if part.new_model and (tables := self._of_step(step, model)):
                yield part.new_model(tables, self.folder)

    @cached_property
    def next_steps(self) -> list[str]:
        return [line for part in self.parts.values() if (line := part.next_step(self.tables, self.folder))]

    @cached_property
    def largest(self) -> list[Finding]:
        """All the findings, from the largest down."""
        findings = (finding for model in self.models for finding in model.findings)
        return sorted(findings, key=lambda finding: -abs(finding.row["reliance"]))

    @cached_property
    def cures(self) -> list[str]:
        """What to do about each obstacle that leaves a finding inconclusive."""
        rows = [row for row in self.ranking if pd.notna(row["obstacle"])]
        cures = (f"{row['obstacle'].capitalize()}: {advice_for(row['obstacle'], row['test'])}" for row in rows)
        return list(dict.fromkeys(cures))

    @cached_property
    def disagreement(self) -> str | None:
        if "ranking" not in self.tables:
            return None
        ranking = self.tables["ranking"]
        decided = ranking.loc[ranking["finding"] != INCONCLUSIVE, [*QUESTION, "finding"]]
        if not (count := int(_test_differs(decided, self.tables).sum())):
            return None
        return (
            f"Of {counted(len(ranking), 'answer')}, TCAV's test disagrees with reliance on {count}. Reliance decides."
        )

    def text(self, most: int | None = MOST_LINES) -> str:
        """With at most so many findings, and as many lines of each other kind."""
        kept = {finding.question for finding in self.largest[:most]}
        blocks = []
        for model in self.models:
            sentences = [finding.sentence for finding in model.findings if finding.question in kept]
            sentences += _more(len(model.findings) - len(sentences), "finding")
            lines = [*sentences, *_first(model.stamps, most, "stamp test"), *model.others]
            for step, step_lines in model.steps.items():
                lines += _first(step_lines, most, self.parts[step].noun)
            blocks += [f"{model.name}:", *(wrapped_line(line, "  ") for line in lines)]
        told = " ".join(self.release.lines)
        blocks += (wrapped_line(cure) for cure in self.cures if cure.partition(": ")[2] not in told)
        blocks += [self.disagreement] if self.disagreement else []
        blocks += self.next_steps
        blocks += _first(self.verdicts, most, "TCAV verdict")
        blocks += (wrapped_line(f"Warning: {text}") for text in self.warnings)
        blocks += map(wrapped_line, _first(self.release.lines, most, "check"))
        if self.release.result:
            blocks += map(wrapped_line, self._about_repairs())
        return "\n".join(blocks) + "\n"

    def _about_repairs(self) -> Iterator[str]:
        for name in self.records:
            for new in self.new_models(name):
                if new.file:
                    yield f"Those checks are of the original {name}. Its repair, {new.file}, gets {new.result}."

    def long_text(self, further: Sequence[str] = ()) -> str:
        """All of it, and then the evidence. `further` are paragraphs for the end."""
        paragraphs = [f"{judgement.question}. {judgement.numbers}" for judgement in find_judgements(self.tables)]
        answers = find_answers(self.tables["summary"])
        evidence = [f"TCAV's evidence, layer by layer:\n{by_layer(answers)}"] if answers else []
        return "\n\n".join([self.text(None).rstrip(), *map(wrapped_line, [*paragraphs, *further]), *evidence]) + "\n"

    @property
    def verdicts(self) -> list[str]:
        """TCAV's own, where reliance is turned off."""
        answers = [] if "ranking" in self.tables else find_answers(self.tables["summary"])
        return [f"TCAV on {answer.model}: {answer.sentence}" for answer in answers]

    def _lines_of_steps(self, model: str) -> dict[str, list[str]]:
        lines = {}
        for step, part in self.parts.items():
            if tables := self._of_step(step, model):
                lines[step] = list(part.lines(tables, self.folder))
        return lines

    def _of_step(self, step: str, model: str) -> Tables:
        """Empty where the step passed this model over."""
        tables = {name: self._of_model(name, model) for name in settings_class(step).tables if name in self.tables}
        return tables if any(len(table) for table in tables.values()) else {}

    def _rows(self, table: str, model: str) -> list[Any]:
        return list(self._of_model(table, model).to_dict("records")) if table in self.tables else []

    def _of_model(self, table: str, model: str) -> Table:
        return self.tables[table][self.tables[table]["model"] == model]


def _others(rows: list[RankingRow]) -> Iterator[str]:
    def by_class(finding: str, layout: str) -> dict[str, list[str]]:
        concepts: dict[str, list[str]] = {}
        for row in (row for row in rows if row["finding"] == finding):
            concepts.setdefault(row["class"], []).append(layout.format_map(row))
        return concepts

    def in_one_line(concepts: dict[str, list[str]]) -> str:
        parts = [f"{name} on {listed(names, max(3, 12 // len(concepts)))}" for name, names in concepts.items()]
        return "; ".join([*parts[:6], *([f"and {len(parts) - 6} more"] if parts[6:] else [])])

    if len(unused := by_class(DOES_NOT_RELY, "{concept}")) == 1:
        [(name, unused_concepts)] = unused.items()
        yield f"{name} does not rely on {listed(unused_concepts, 12, 'or')}."
    elif unused:
        yield f"No reliance: {in_one_line(unused)}."
    if unclear := by_class(INCONCLUSIVE, "{concept} ({obstacle})"):
        yield f"Inconclusive: {in_one_line(unclear)}."


def _test_differs(decided: Table, tables: Tables) -> pd.Series:
    """By question: whether the test never gives the finding's direction, or gives one where there is no reliance."""
    rows = leading_series(tables["summary"]).merge(decided)
    matching = rows["finding"].map({RELIES: "raises", COUNTS_AGAINST: "lowers", DOES_NOT_RELY: "no evidence"})
    questions = rows.assign(agrees=rows["verdict"] == matching).groupby(QUESTION)
    return ~questions["agrees"].all().where(questions["finding"].first() == DOES_NOT_RELY, questions["agrees"].any())


def _first(lines: list[str], most: int | None, noun: str) -> list[str]:
    return [*lines[:most], *_more(len(lines) - len(lines[:most]), noun)]


def _more(count: int, noun: str) -> list[str]:
    return [f"… and {counted(count, f'more {noun}')}."] if count else []


def wrapped_line(line: str, indent: str = "") -> str:
    keys = {"initial_indent": indent, "subsequent_indent": f"{indent}    "}
    return textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False, **keys)  # type: ignore[arg-type]
