"""What is on record in a project: the latest reference that each asset gave, as a JSON file under store/refs/."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError

from pipelines.project.references import (
    Champion,
    ChampionRef,
    DataRef,
    Failure,
    FitRef,
    LeaderboardRef,
    Progress,
    Recipe,
    Ref,
    ScoresRef,
    SequencesRef,
)
from pipelines.project.tasks import Cell, Task
from synth_models.errors import SynthError
from synth_models.files import atomic

R = TypeVar("R", bound=Ref)


@dataclass(frozen=True)
class Record(Generic[R]):
    """The place of one reference."""

    kind: type[R]
    path: Path

    def read(self) -> R | None:
        """None if there is none, or if its file was cut short: either way it is due to be made anew."""
        try:
            return self.kind.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                return None
            raise SynthError(f"{self.path} is damaged or from a later release; delete it to have it rebuilt") from error

    def write(self, ref: R) -> None:
        with atomic(self.path) as scratch:
            scratch.write_text(ref.model_dump_json(), "utf-8")

    def write_if_possible(self, ref: R) -> None:
        """For a reference that the work can do without, in a project that is read-only or on a full disk."""
        with suppress(OSError):
            self.write(ref)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)


class Records:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.data = self.at(DataRef, "log_returns")
        self.leaderboard = self.at(LeaderboardRef, "leaderboard")
        self.champion = self.at(ChampionRef, "champion")
        self.pinned = self.at(Champion, "pinned")  # the last version that served in place of the latest winner

    def at(self, kind: type[R], folder: str, partition: Cell | str | None = None) -> Record[R]:
        """The record of an asset, whose name is the folder's, or of one of its partitions."""
        stem = f"{partition.model}.{partition.seed}" if isinstance(partition, Cell) else partition or "latest"
        return Record(kind, self.root / folder / f"{stem}.json")

    def sequences(self, model: str) -> Record[SequencesRef]:
        return self.at(SequencesRef, "sequences", model)

    def fit(self, cell: Cell) -> Record[FitRef]:
        return self.at(FitRef, "trained_model", cell)

    def scores(self, section: str, cell: Cell) -> Record[ScoresRef]:
        return self.at(ScoresRef, section, cell)

    def failure(self, task: Task) -> Record[Failure]:
        return self.at(Failure, f"failed_{task.job}", task.partition)

    def recipe(self, key: str) -> Record[Recipe]:
        return self.at(Recipe, "recipes", key)

    def addition(self, cell: Cell) -> Record[Ref]:
        """There for a cell that joined the grid from outside synth.toml."""
        return self.at(Ref, "added", cell)

    def progress(self, owner: str) -> Record[Progress]:
        return self.at(Progress, "busy", owner)

    def latest_winner(self) -> Champion | None:
        """The version that the pipeline last registered."""
        ref = self.champion.read()
        return ref.champion if ref else None

    def added_cells(self) -> set[Cell]:
        return self._cells("added")

    def trained_cells(self) -> set[Cell]:
        return self._cells("trained_model")

    def busy_owners(self) -> list[str]:
        return self._stems("busy")

    def _cells(self, folder: str) -> set[Cell]:
        parts = (stem.partition(".") for stem in self._stems(folder))
        return {Cell(model, int(seed)) for model, _, seed in parts}

    def _stems(self, folder: str) -> list[str]:
        return [path.stem for path in (self.root / folder).glob("[!.]*.json")]
