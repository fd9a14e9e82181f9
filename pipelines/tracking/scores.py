"""A cell's scorecards, kept in its fit's MLflow run under their evaluation id."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pipelines.project.references import FitRef
from pipelines.project.tasks import SECTIONS
from synth_models.errors import SynthError
from synth_models.evaluation.card import Card

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker

KEPT = 5  # evaluations whose cards stay in a run; the metrics of all of them do


def make_latest(tracker: "Tracker", fit: FitRef, evaluation_id: str) -> None:
    """Note the evaluation and its holdout as the run's latest, and drop the cards of the oldest."""
    earlier = tracker.run(fit.run_id).data.tags.get("evaluation_ids", "").split()
    if earlier[:1] == [evaluation_id]:
        return
    ids = list(dict.fromkeys([evaluation_id, *earlier]))
    for old in ids[KEPT:]:
        tracker.remove(fit.run_id, f"scores/{old}")
    tracker.log_dataset(fit.run_id, "holdout", fit.data.holdout, fit.data.prices)
    tags = {"evaluation_id": evaluation_id, "evaluation_ids": " ".join(ids[:KEPT])}
    tracker.log(fit.run_id, tags=tags | {"holdout_digest": fit.data.holdout.digest})


def save_card(tracker: "Tracker", run_id: str, evaluation_id: str, section: str, card: Card) -> None:
    with tracker.uploading(run_id, _card_name(evaluation_id, section)) as path:
        card.save(path)


def log_card(tracker: "Tracker", run_id: str, card: Card, figures: Mapping[str, bytes]) -> None:
    """Show a card in MLflow's pages, as metrics and pictures."""
    gates = {f"gate/{name}": float(passed) for name, passed in card.gates.items()}
    tracker.log(run_id, card.metrics | gates)
    for name, png in figures.items():
        tracker.upload(run_id, f"figures/{name}.png", png)


def recorded_card(tracker: "Tracker", run_id: str, evaluation_id: str, section: str) -> Card | None:
    """The section's card, unless it was never saved or is damaged."""
    name = _card_name(evaluation_id, section)
    if not tracker.has_artifact(run_id, name):
        return None
    with tracker.download(run_id, name) as path:
        try:
            return Card.load(path)
        except SynthError:
            return None


def whole_card(tracker: "Tracker", run_id: str, evaluation_id: str) -> Card | None:
    """All sections in one card, unless one is lacking."""
    whole = Card()
    for section in SECTIONS:
        card = recorded_card(tracker, run_id, evaluation_id, section)
        if not card:
            return None
        whole |= card
    return whole


def _card_name(evaluation_id: str, section: str) -> str:
    return f"scores/{evaluation_id}/{section}.safetensors"
