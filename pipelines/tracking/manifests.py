"""References made again from what MLflow has on record."""

import json
import re
from typing import Any

from pipelines.project.references import DataRef, FitRef, Span
from pipelines.tracking.tracker import Run, Tracker

# No digest is taken for a number: those have 32 characters.
LITERAL = re.compile(r"(?=.{,31}$)(-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?|True|False)")


def fit_manifest(tracker: Tracker, run: Run, data: DataRef) -> FitRef:
    """The manifest of a finished fit, to be scored or served on `data`."""
    tags = run.data.tags
    return FitRef(
        fit_id=tags["fit_id"],
        fields=fit_fields(run),
        weights_digest=tags["weights_digest"],
        run_id=run.info.run_id,
        run_url=tracker.url(run),
        code={key: value for key, value in tags.items() if key.startswith(("code.", "library."))},
        sources=tracker.read_json(run.info.run_id, "data/train.json")["sources"],
        data=data,
    )


def fit_fields(run: Run) -> dict[str, Any]:
    """All that the run's fit id is a digest of."""
    return {key: _typed(text) for key, text in run.data.params.items()}


def leaderboard_data(tracker: Tracker, run_id: str) -> DataRef:
    """The rows that a leaderboard rests on. MLflow keeps no table of prices, so the reference names none."""
    train, holdout = (Span(**tracker.read_json(run_id, f"data/{name}.json")) for name in ("train", "holdout"))
    return DataRef(prices="", fingerprint="", train=train, holdout=holdout, assets=0)


def _typed(text: str) -> Any:
    """MLflow keeps parameters as text.

    >>> [_typed(text) for text in ("24", "0.01", "True", "standard", "1234567890123456789012345678e012")]
    [24, 0.01, True, 'standard', '1234567890123456789012345678e012']
    """
    return json.loads(text.lower()) if LITERAL.fullmatch(text) else text
