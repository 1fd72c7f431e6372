"""The top of the report: whether each model may ship, why, and what to do next."""

import shlex
from dataclasses import dataclass

from robust_tcav.audit.release import FAIL, INCONCLUSIVE, PASS, Check, Release
from robust_tcav.core.messages import counted, listed
from robust_tcav.report.concept_cards import CONCEPTS
from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.report.yaml_lines import yaml_line
from robust_tcav.steps.section import NewModel

MOST_REASONS = 3


@dataclass(frozen=True)
class Action:
    text: str
    line: str | None = None  # to copy


@dataclass(frozen=True)
class Headline:
    result: str | None  # of the release check, if there is one
    claim: str
    action: Action | None
    reasons: list[str]
    new_models: list[NewModel]


def headlines(short: ShortAnswer, study_file: str | None) -> list[Headline]:
    """Models with the same result come together, unless one was repaired. A call from Python has no `study_file`."""
    groups: dict[tuple[str | None, str], list[str]] = {}
    for model in short.records:
        result = Release(_checks(short, [model])).result
        is_repaired = any(short.new_models(model))
        if result or is_repaired or not short.release.result:
            groups.setdefault((result, model if is_repaired else ""), []).append(model)
    order = [FAIL, INCONCLUSIVE, PASS, None]
    found = [_headline(short, result, models, study_file) for (result, _), models in groups.items()]
    return sorted(found, key=lambda headline: order.index(headline.result))


def _checks(short: ShortAnswer, models: list[str]) -> list[Check]:
    return [check for check in short.release.checks if check.model in models and check.decides and not check.is_repeat]


def _rejected(short: ShortAnswer, models: list[str], result: str) -> list[str]:
    cards = (card for card in short.cards[CONCEPTS] if card.model in models and card.expectation == "rejected")
    return list(dict.fromkeys(card.key for card in cards if card.result == result))


def _headline(short: ShortAnswer, result: str | None, models: list[str], study_file: str | None) -> Headline:
    names = listed(models, 6)
    they = "They" if models[1:] else "It"
    open_checks = [check for check in _checks(short, models) if check.result != PASS]
    open_checks.sort(key=lambda check: check.result != FAIL)
    reasons = [f"{check.model} {check.demand}. {check.finding}" for check in open_checks[:MOST_REASONS]]
    if more := len(open_checks[MOST_REASONS:]):
        reasons.append(f"The section “Guard” has {counted(more, 'more check')} that did not pass.")
    concepts = listed([f"“{name}”" for name in _rejected(short, models, result or "")], 4, "or")
    claims = {
        FAIL: f"Do not ship {names}. {they} failed the release check.",
        INCONCLUSIVE: f"Do not ship {names} yet. The release check could not decide.",
        PASS: f"{names} may ship. {they} {'do' if models[1:] else 'does'} not rely on {concepts}.",
        None: f"No verdict on {names} yet, since the study does not say which concepts a class must not use.",
    }
    new_models = list(short.new_models(models[0]))
    action = _after_repair(new_models[0]) if new_models and result != PASS else None
    if study_file and not action:
        action = _action(short, result, models, study_file)
    return Headline(result, claims[result], action, reasons, new_models)


def _after_repair(new: NewModel) -> Action:
    if new.result == PASS:
        return Action("If that accuracy is enough, ship this repaired file instead.", new.file)
    if new.result == INCONCLUSIVE:
        return Action("Do not ship the repaired model yet. Do what its line above asks, and run the study again.")
    return Action(
        "Add training images in which the concept does not go with its class. Then repair again, or train anew."
    )


def _action(short: ShortAnswer, result: str | None, models: list[str], study_file: str) -> Action:
    if result == PASS:
        command = f"robust-tcav run {shlex.quote(study_file)} --fail-on-rejected"
        return Action("The pass covers no other concept. To check every release, run this in CI.", command)
    if result == FAIL and (concepts := _rejected(short, models, FAIL)):
        line = yaml_line("repair", {"concepts": concepts, "train": "TRAINING_FOLDER"})
        text = (
            f"Repair the model: add this line to {study_file}, with your folder of training images, and run it again."
        )
        return Action(text, line)
    if result == FAIL:
        return Action("Check the model's labels and the scaling of its pixels, and run the study again.")
    if result == INCONCLUSIVE:
        return Action("Do what the lines above ask, and run the study again.")
    if any(card.matters for cards in short.cards.values() for card in cards):
        return Action(
            "Look at the pictures below. If one shows something that should not decide its class, open its card, copy "
            f"its line into {study_file}, and run the study again."
        )
    return Action("To find what else the classes rely on, add scan or discover to the study's experiments.")
