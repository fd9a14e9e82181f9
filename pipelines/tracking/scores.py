"""A cell's scorecards, kept in its fit's MLflow run under their evaluation id."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from pipelines.project.references import SECTIONS
from synth_models.errors import SynthError
from synth_models.evaluation.card import Card

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker

KEPT = 5  # evaluations whose cards stay in a run; the metrics of all of them do


def card_name(evaluation_id: str, section: str) -> str:
    return f"scores/{evaluation_id}/{section}.safetensors"


def recorded_card(tracker: "Tracker", run_id: str, evaluation_id: str, section: str) -> Card | None:
    """The section's card, unless it was never logged or is damaged."""
    name = card_name(evaluation_id, section)
    if name not in tracker.artifacts(run_id, name.rpartition("/")[0]):
        return None
    with tracker.download(run_id, name) as path:
        try:
            return Card.load(path)
        except SynthError:
            return None


def whole_card(tracker: "Tracker", run_id: str, evaluation_id: str) -> Card | None:
    cards = [card for section in SECTIONS if (card := recorded_card(tracker, run_id, evaluation_id, section))]
    return reduce(or_, cards) if len(cards) == len(SECTIONS) else None


def make_latest(tracker: "Tracker", run_id: str, evaluation_id: str) -> bool:
    """Note the evaluation as the run's latest and drop the cards of the oldest. False if it was the latest already."""
    earlier = tracker.run(run_id).data.tags.get("evaluation_ids", "").split()
    if earlier[:1] == [evaluation_id]:
        return False
    ids = list(dict.fromkeys([evaluation_id, *earlier]))
    for old in ids[KEPT:]:
        tracker.remove(run_id, f"scores/{old}")
    tracker.log(run_id, tags={"evaluation_id": evaluation_id, "evaluation_ids": " ".join(ids[:KEPT])})
    return True
