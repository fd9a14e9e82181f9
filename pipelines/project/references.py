"""What assets pass to each other and leave on record: small references to immutable objects.

Each reference carries those it was made from, so a step never asks what the latest data is.
"""

from datetime import date
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

SECTIONS = ("fidelity", "utility", "privacy", "risk", "notebook_suite")

Job = Literal["ingest", "prepare", "cell", "publish"]
JOBS: dict[Job, tuple[str, ...]] = {
    "ingest": ("equity_prices", "log_returns"),
    "prepare": ("scaler", "sequences"),
    "cell": ("trained_model", "synthetic_paths", *SECTIONS),
    "publish": ("leaderboard", "serving_model", "champion"),
}


class Task(NamedTuple):
    """One run of a job."""

    job: Job
    partition: str = ""

    @classmethod
    def of(cls, asset: str, partition: str = "") -> Self:
        return cls(next(job for job, assets in JOBS.items() if asset in assets), partition)


class Ref(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    format: Literal[1] = 1


class PricesRef(Ref):
    digest: str
    fingerprint: str  # of the settings and of the files' sizes and times, as they were before reading


class Span(BaseModel):
    digest: str
    start: date
    end: date
    days: int

    def __str__(self) -> str:
        return f"{self.start} to {self.end}, {self.days:,} days"


class DataRef(Ref):
    prices: str
    fingerprint: str
    train: Span
    holdout: Span
    assets: int
    source: str = ""  # a digest of the settings that chose the source and the symbols
    warning: str = ""  # that the returns end before the prices do


class ScalerRef(Ref):
    digest: str
    name: str
    data: DataRef


class SequencesRef(Ref):
    digest: str
    window: int
    scaler: ScalerRef


class FitRef(Ref):
    """A model's manifest."""

    fit_id: str
    fields: dict[str, Any]  # all that the fit id is a digest of
    weights_digest: str
    run_id: str
    run_url: str
    code: dict[str, str]  # the versions of the code and libraries that trained it
    sources: list[dict[str, Any]]  # the files that it was trained from; later ones may give `data` the same rows
    data: DataRef

    @property
    def quick(self) -> bool:
        return self.fields["budget"] == "quick"


class PathsRef(Ref):
    digest: str
    evaluation_id: str
    fit: FitRef


class ScoresRef(Ref):
    evaluation_id: str
    run_id: str
    metrics: dict[str, float]
    gates: dict[str, bool]


class LeaderboardRef(Ref):
    digest: str
    run_id: str
    verdict: str
    ranks: dict[str, str]  # model: its rank, with "=" where it ties with the leader
    standings: dict[str, str]  # model: why it is ranked or is not
    undecided: dict[str, str]  # model of the grid: why it could not be judged
    winner: str | None
    validated_by: list[FitRef]  # the winner's fits, by seed
    data: DataRef


class ServingRef(Ref):
    leaderboard: LeaderboardRef
    fit: FitRef | None  # the winner, refitted on every row; None if the champion is to stay as it is
    reason: str = ""  # why it is


class Champion(Ref):
    """A version of the registered model."""

    model: str
    uri: str
    version: str
    fit: FitRef
    validated_by: list[FitRef]
    leaderboard_run_id: str


class ChampionRef(Ref):
    leaderboard: str  # the digest of the latest leaderboard, whether or not it crowned the champion
    champion: Champion | None  # the latest winner. It serves unless another version is pinned
    caveat: str = ""  # why that leaderboard did not confirm the champion


class Failure(Ref):
    inputs: str  # the failure stands while these are the same
    message: str
    final: bool = False  # whether the same inputs are sure to fail again
