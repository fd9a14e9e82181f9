"""What assets pass to each other and leave on record: small references to immutable objects.

Each reference carries those it was made from, so a step never asks what the latest data is.
"""

from datetime import date
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from pipelines.project.tasks import Task
from synth_models.models.base import Generator
from synth_models.models.registry import create

IDENTITY = ("train_digest", "model", "version", "seed", "budget")  # a fit's fields, beside its settings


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

    def has_rows_of(self, other: "DataRef") -> bool:
        return (self.train, self.holdout) == (other.train, other.holdout)


class ScalerRef(Ref):
    digest: str
    name: str
    data: DataRef


class SequencesRef(Ref):
    digest: str
    window: int
    scaler: ScalerRef


class Recipe(Ref):
    """A model with every setting resolved."""

    model: str
    version: int
    settings: dict[str, Any]
    quick: bool

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """The recipe behind a fit's fields."""
        settings = {key: value for key, value in fields.items() if key not in IDENTITY}
        quick = fields["budget"] == "quick"
        return cls(model=fields["model"], version=fields["version"], settings=settings, quick=quick)

    def create(self, seed: int = 0) -> Generator:
        return create(self.model, seed=seed, **self.settings)

    def fields(self, train_digest: str, seed: int) -> dict[str, Any]:
        """All that moves the weights; the fit id is its digest."""
        identity = (train_digest, self.model, self.version, seed, "quick" if self.quick else "full")
        return dict(zip(IDENTITY, identity, strict=True)) | self.settings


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

    @property
    def seed(self) -> int:
        return self.fields["seed"]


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
    leaderboard: str  # the digest of the latest leaderboard, whether or not it chose the champion
    champion: Champion | None  # the latest winner. It serves unless another version is pinned
    caveat: str = ""  # why that leaderboard did not confirm the champion


class Failure(Ref):
    inputs: str  # the failure stands while these are the same
    message: str
    final: bool = False  # whether the same inputs are sure to fail again
    asset: str = ""  # whose step failed, if that is known
    lost: bool = False  # the task had succeeded, and a later one found its output gone


class Progress(Ref):
    """What a live process is doing."""

    owner: str
    task: Task | None  # None for `synth run`, which only hands tasks out
    stage: str = "starting"
    done: int = 0
    total: int = 0
