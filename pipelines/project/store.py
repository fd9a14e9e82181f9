"""The project's store: immutable objects under their digests, and the latest reference that each asset gave."""

import json
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pydantic import ValidationError

from pipelines.project.references import DataRef, Failure, Ref, Span, Task
from synth_models.data.returns import Returns
from synth_models.digests import digest
from synth_models.errors import SynthError, Unavailable
from synth_models.files import Arrays, atomic, read_arrays, write_arrays
from synth_models.wording import first_line

if TYPE_CHECKING:
    import polars as pl
    from filelock import BaseFileLock

    from synth_models.data.sources import Prices

R = TypeVar("R", bound=Ref)

SPARE = 8  # unreferenced objects of each kind that pruning keeps
ROOM_BYTES = 2**24  # no run starts with less
SCRAP_SECONDS = 600  # a scratch file this old has lost its writer


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def ref_path(self, asset: str, partition: str = "") -> Path:
        return self.root / "refs" / asset / f"{partition.replace('|', '.') or 'latest'}.json"

    def read(self, kind: type[R], asset: str, partition: str = "") -> R | None:
        path = self.ref_path(asset, partition)
        try:
            return kind.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":  # cut short, so it is due to be made anew
                return None
            raise SynthError(f"{path} is damaged or from a later release; delete it to have it rebuilt") from error

    def read_all(self, kind: type[R], asset: str) -> list[R]:
        """The references of all of an asset's partitions."""
        paths = self.ref_path(asset).parent.glob("[!.]*.json")
        return [ref for path in paths if (ref := self.read(kind, asset, path.stem))]

    def write(self, ref: Ref, asset: str, partition: str = "") -> None:
        with atomic(self.ref_path(asset, partition)) as scratch:
            scratch.write_text(ref.model_dump_json(), "utf-8")

    def cache(self, ref: Ref, asset: str, partition: str = "") -> None:
        """Write a reference that only saves time, and that a read-only project can do without."""
        with suppress(OSError):
            self.write(ref, asset, partition)

    def forget(self, asset: str, partition: str = "") -> None:
        self.ref_path(asset, partition).unlink(missing_ok=True)

    def fail(self, task: Task, failure: Failure) -> None:
        with suppress(OSError):  # on a full disk, the failure itself is the news
            self.write(failure, f"failed_{task.job}", task.partition)

    def forgive(self, task: Task) -> None:
        self.forget(f"failed_{task.job}", task.partition)

    def lock(self, name: str) -> "BaseFileLock":
        """A lock among processes, which the system frees when its holder dies."""
        from filelock import FileLock

        return FileLock(self.root / "locks" / name)

    def require_room(self) -> None:
        """Name a full disk, which SQLite would report as an I/O error."""
        if (free := shutil.disk_usage(self.root.parent).free) < ROOM_BYTES:
            raise Unavailable(f"the disk that holds {self.root.parent} is full, with {free / 1e6:.0f} MB left")

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        """Hold disk space until the block ends, so that a disk that fills up meanwhile has room for its result."""
        with TemporaryFile(dir=self.root) as ballast:
            ballast.write(bytes(size))
            yield

    def path(self, kind: str, name: str) -> Path:
        return self.root / "objects" / kind / f"{name}.{'parquet' if kind == 'prices' else 'safetensors'}"

    def put(self, kind: str, arrays: Arrays) -> str:
        write_arrays(self.path(kind, name := digest(arrays)), arrays)
        return name

    def get(self, kind: str, name: str) -> Arrays:
        return self._read(kind, name)[0]

    def _read(self, kind: str, name: str) -> tuple[Arrays, dict[str, Any]]:
        try:
            return read_arrays(self.path(kind, name))
        except SynthError as error:
            raise Unavailable(f"{error}; `synth run` makes it anew") from None

    def holds(self, kind: str, name: str) -> bool:
        """Whether the object is there, and matches its digest."""
        if not (path := self.path(kind, name)).is_file():
            return False
        return _is_whole(self.root, kind, name, path.stat().st_ctime_ns, path.stat().st_size)

    def holds_returns(self, data: DataRef) -> bool:
        return self.holds("returns", data.train.digest) and self.holds("returns", data.holdout.digest)

    def put_returns(self, returns: Returns) -> None:
        arrays = {"days": returns.dates.astype(np.int64), "values": returns.values}
        write_arrays(self.path("returns", returns.digest), arrays, symbols=returns.symbols)

    def returns(self, *spans: Span) -> Returns:
        """The rows of one span, or of several in a row."""
        parts = [self._read("returns", span.digest) for span in spans]
        days, values = (np.concatenate([arrays[name] for arrays, _ in parts]) for name in ("days", "values"))
        return Returns(days.astype("datetime64[D]"), tuple(parts[0][1]["symbols"]), values)

    def put_prices(self, prices: "Prices") -> str:
        origin = {"format": 1, "sources": prices.sources, "notes": prices.notes}
        name = _prices_digest(prices.table, origin)
        with atomic(self.path("prices", name)) as scratch:
            prices.table.write_parquet(scratch, metadata={"synthmarket": json.dumps(origin)})
        return name

    def prices(self, name: str) -> "pl.DataFrame":
        import polars as pl

        with _reading_parquet(path := self.path("prices", name)):
            table = pl.read_parquet(path, glob=False)
            if _prices_digest(table, self.origin(name)) != name:
                raise ValueError("its content does not match its digest")
        return table

    def origin(self, prices: str) -> dict[str, Any]:
        """The sources of a table of prices, and the reader's notes on them."""
        import polars as pl

        with _reading_parquet(path := self.path("prices", prices)):
            return json.loads(pl.read_parquet_metadata(path)["synthmarket"])

    def prune(self) -> None:
        """Delete the objects that no reference names, all but the newest few of each kind, which a run may be using.

        Returns are never deleted: they are the data sets that MLflow's runs name.
        """
        with suppress(FileNotFoundError):  # another process is at work, and the next call will do
            text = "".join(path.read_text("utf-8") for path in self.root.glob("refs/*/[!.]*.json"))
            named = set(re.findall(r'"([0-9a-f]{32})"', text))
            for kind in set(self.root.glob("objects/*")) - {self.root / "objects" / "returns"}:
                spare = [path for path in kind.glob("[!.]*") if path.name[:32] not in named]
                for path in sorted(spare, key=lambda path: path.stat().st_mtime)[:-SPARE]:
                    path.unlink()
            for scrap in self.root.glob("**/.*.part.*"):
                if scrap.stat().st_mtime < time.time() - SCRAP_SECONDS:
                    scrap.unlink()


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
def _is_whole(root: Path, kind: str, name: str, *stamp: int) -> bool:
    """Read an object once for each `stamp` of its file, since the sensor asks every few seconds."""
    store = Store(root)
    try:
        if kind == "prices":
            store.prices(name)
        else:
            store.get(kind, name)
    except Unavailable:
        return False
    return True
