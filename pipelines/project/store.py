"""The project's store: immutable objects under their digests, and the locks of the processes that share it."""

import json
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pipelines.project.records import Records
from pipelines.project.references import DataRef, PathsRef, ScalerRef, SequencesRef, Span
from synth_models.data.returns import Returns
from synth_models.data.scalers import Scaler, restore_scaler
from synth_models.data.sequences import Sequences
from synth_models.digests import digest
from synth_models.errors import SynthError, Unavailable
from synth_models.files import Arrays, atomic, read_arrays, write_arrays
from synth_models.wording import first_line

if TYPE_CHECKING:
    import polars as pl
    from filelock import BaseFileLock

    from synth_models.data.sources import Prices

Kind = Literal["prices", "returns", "scalers", "sequences", "models", "paths"]

PRUNED: tuple[Kind, ...] = ("prices", "scalers", "sequences", "models", "paths")  # returns are MLflow's data sets
SPARE = 8  # unreferenced objects of each kind that pruning keeps, since a run may be using them
ROOM_BYTES = 2**24  # no run starts with less
SCRATCH_SECONDS = 600  # a scratch file this old has lost its writer
DIGEST = re.compile("[0-9a-f]{32}")


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.records = Records(root / "refs")

    def path(self, kind: Kind, name: str) -> Path:
        suffix = "parquet" if kind == "prices" else "safetensors"
        return self.root / "objects" / kind / f"{name}.{suffix}"

    def holds(self, kind: Kind, name: str) -> bool:
        """Whether the object is there, and matches its digest."""
        path = self.path(kind, name)
        return path.is_file() and _is_whole(self.root, kind, name, path.stat().st_ctime_ns, path.stat().st_size)

    def holds_returns(self, data: DataRef) -> bool:
        return self.holds("returns", data.train.digest) and self.holds("returns", data.holdout.digest)

    def put_prices(self, prices: "Prices") -> str:
        origin = {"format": 1, "sources": prices.sources, "notes": prices.notes}
        name = _prices_digest(prices.table, origin)
        with atomic(self.path("prices", name)) as scratch:
            prices.table.write_parquet(scratch, metadata={"synthmarket": json.dumps(origin)})
        return name

    def prices(self, name: str) -> "pl.DataFrame":
        import polars as pl

        path = self.path("prices", name)
        with _reading_parquet(path):
            table = pl.read_parquet(path, glob=False)
            if _prices_digest(table, self.origin(name)) != name:
                raise ValueError("its content does not match its digest")
        return table

    def origin(self, prices: str) -> dict[str, Any]:
        """The `sources` of a table of prices, and the reader's `notes` on them."""
        import polars as pl

        path = self.path("prices", prices)
        with _reading_parquet(path):
            return json.loads(pl.read_parquet_metadata(path)["synthmarket"])

    def put_returns(self, returns: Returns) -> None:
        arrays = {"days": returns.dates.astype(np.int64), "values": returns.values}
        write_arrays(self.path("returns", returns.digest), arrays, symbols=returns.symbols)

    def returns(self, *spans: Span) -> Returns:
        """The rows of one span, or of several in a row."""
        parts, headers = zip(*(self.read("returns", span.digest) for span in spans), strict=True)
        days = np.concatenate([part["days"] for part in parts])
        values = np.concatenate([part["values"] for part in parts])
        return Returns(days.astype("datetime64[D]"), tuple(headers[0]["symbols"]), values)

    def put_scaler(self, scaler: Scaler) -> str:
        return self._put("scalers", vars(scaler))

    def scaler(self, ref: ScalerRef) -> Scaler:
        arrays, _ = self.read("scalers", ref.digest)
        return restore_scaler(ref.name, arrays)

    def put_sequences(self, sequences: Sequences) -> str:
        return self._put("sequences", {"rows": sequences.rows})

    def sequences(self, ref: SequencesRef) -> Sequences:
        arrays, _ = self.read("sequences", ref.digest)
        return Sequences(arrays["rows"], ref.window)

    def put_paths(self, paths: np.ndarray) -> str:
        return self._put("paths", {"paths": paths})

    def paths(self, ref: PathsRef) -> np.ndarray:
        arrays, _ = self.read("paths", ref.digest)
        return arrays["paths"]

    def read(self, kind: Kind, name: str) -> tuple[Arrays, dict[str, Any]]:
        """The arrays and header of any object but prices."""
        try:
            return read_arrays(self.path(kind, name))
        except SynthError as error:
            raise Unavailable(f"{error}; `synth run` makes it anew") from None

    def _put(self, kind: Kind, arrays: Arrays) -> str:
        name = digest(arrays)
        write_arrays(self.path(kind, name), arrays)
        return name

    def prune(self) -> None:
        """Delete the objects that no reference names, but for the newest few, and abandoned scratch files."""
        with suppress(FileNotFoundError):  # another process is at work, and the next call will do
            references = "".join(path.read_text("utf-8") for path in self.records.root.glob("*/[!.]*.json"))
            named = set(DIGEST.findall(references))
            for kind in PRUNED:
                unnamed = [path for path in self.root.glob(f"objects/{kind}/[!.]*") if path.name[:32] not in named]
                for path in sorted(unnamed, key=lambda path: path.stat().st_mtime)[:-SPARE]:
                    path.unlink()
            for scratch in self.root.glob("**/.*.part.*"):
                if scratch.stat().st_mtime < time.time() - SCRATCH_SECONDS:
                    scratch.unlink()

    def lock(self, name: str) -> "BaseFileLock":
        """A lock among processes, which the system frees when its holder dies."""
        from filelock import FileLock

        return FileLock(self.root / "locks" / name)

    def require_room(self) -> None:
        """Name a full disk, which SQLite would report as an I/O error."""
        free = shutil.disk_usage(self.root.parent).free
        if free < ROOM_BYTES:
            raise Unavailable(f"the disk that holds {self.root.parent} is full, with {free / 1e6:.0f} MB left")

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        """Hold disk space until the block ends, so that a disk that fills up meanwhile has room for its result."""
        with TemporaryFile(dir=self.root) as placeholder:
            placeholder.write(bytes(size))
            yield


def _prices_digest(table: "pl.DataFrame", origin: dict[str, Any]) -> str:
    symbols, days, closes = table.group_by("symbol").agg("timestamp", "adj_close").sort("symbol").iter_columns()
    return digest(origin, symbols.to_list(), days.explode().to_numpy(), closes.explode().to_numpy())


@contextmanager
def _reading_parquet(path: Path) -> Iterator[None]:
    from polars.exceptions import PanicException, PolarsError

    try:
        yield
    except Unavailable:
        raise
    except (PolarsError, PanicException, OSError, KeyError, ValueError) as error:
        raise Unavailable(f"{path} is damaged or missing ({first_line(error)}); `synth run` makes it anew") from None


@lru_cache(maxsize=1024)
def _is_whole(root: Path, kind: Kind, name: str, *stamp: int) -> bool:
    """Read an object once for each `stamp` of its file, since the sensor asks every few seconds."""
    store = Store(root)
    try:
        if kind == "prices":
            store.prices(name)
        else:
            store.read(kind, name)
    except Unavailable:
        return False
    return True
