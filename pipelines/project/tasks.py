"""The units of work: a cell is a model at a seed, and a task is one run of a job."""

from typing import Literal, NamedTuple, Self

from synth_models.models.base import MAX_SEED
from synth_models.models.settings import number

PARTITION_TAG = "dagster/partition"  # of a run
SECTIONS = ("fidelity", "utility", "privacy", "risk", "notebook_suite")  # of the scorecard; each is an asset

Job = Literal["ingest", "prepare", "cell", "publish"]
JOBS: dict[Job, tuple[str, ...]] = {
    "ingest": ("equity_prices", "log_returns"),
    "prepare": ("scaler", "sequences"),
    "cell": ("trained_model", "synthetic_paths", *SECTIONS),
    "publish": ("leaderboard", "serving_model", "champion"),
}


def job_of(asset: str) -> Job:
    return next(job for job, assets in JOBS.items() if asset in assets)


def parse_seed(text: str) -> int:
    """A seed as typed into the Dagster UI. It has one spelling, so "007" is none."""
    is_plain = text.isdecimal() and len(text) < 20 and str(int(text)) == text
    return number("a seed", int(text) if is_plain else text, int, 0, MAX_SEED)


class Cell(NamedTuple):
    model: str
    seed: int

    @classmethod
    def parse(cls, key: str) -> Self:
        model, _, seed = key.partition("|")
        return cls(model, parse_seed(seed))

    @property
    def key(self) -> str:
        """Its partition key in Dagster, and its tag in MLflow."""
        return f"{self.model}|{self.seed}"

    def is_among(self, models: list[str], seeds: list[int]) -> bool:
        """An empty list stands for all."""
        return (not models or self.model in models) and (not seeds or self.seed in seeds)

    def __str__(self) -> str:
        return f"{self.model} seed {self.seed}"


class Task(NamedTuple):
    """`prepare` has a model, and `cell` a model and a seed."""

    job: Job
    model: str = ""
    seed: int | None = None

    @classmethod
    def parse(cls, job: Job, partition_key: str | None) -> Self:
        """
        >>> Task.parse("cell", "garch|7"), Task.parse("ingest", None) == INGEST
        (Task(job='cell', model='garch', seed=7), True)
        """
        if job == "cell":
            return cls(job, *Cell.parse(partition_key or ""))
        return cls(job, partition_key or "")

    @property
    def cell(self) -> Cell:
        assert self.seed is not None
        return Cell(self.model, self.seed)

    @property
    def partition(self) -> Cell | str | None:
        return self.cell if self.job == "cell" else self.model or None

    @property
    def partition_key(self) -> str | None:
        return self.cell.key if self.job == "cell" else self.model or None

    def __str__(self) -> str:
        return str(self.partition or self.job)


INGEST = Task("ingest")
PUBLISH = Task("publish")
