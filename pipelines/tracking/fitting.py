"""One fit, tracked: found on record, resumed from its checkpoint, or trained from the start."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.project.activity import Activity, use_threads
from pipelines.project.errors import describe
from pipelines.project.references import DataRef, FitRef, Span
from pipelines.tracking.devices import free_device
from pipelines.tracking.weights import MODEL, load_model, model_path, stored_weights
from synth_models.digests import digest
from synth_models.errors import SynthError, Unavailable
from synth_models.files import Arrays, read_arrays, write_arrays
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.registry import load

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Experiment, Run, Tracker

CHECKPOINTS = "checkpoints"
LOSSES = "loss/"
DAGSTER_RUN = "dagster.run_url"  # a tag
FLUSH_SECONDS = 2.0
RESERVE_BYTES = 2**23  # for the weights, beside room for the rows that some models keep


class RunMonitor(Monitor):
    """Sends losses and checkpoints to an MLflow run. If that fails the fit goes on, and the losses wait."""

    def __init__(self, tracker: "Tracker", run_id: str, activity: Activity, log: logging.Logger) -> None:
        self.tracker, self.run_id, self.activity, self.log = tracker, run_id, activity, log
        self.points: list[tuple[str, float, int]] = []
        self.troubles: dict[str, str] = {}
        self.flushed = self.saved = time.monotonic()
        self.shown = 0.0
        self.offered = 0  # steps in the checkpoint that the fit was given

    def progress(self, done: int, total: int, losses: Mapping[str, float]) -> None:
        if 0 < done <= self.offered:
            self._start_over()
        self.points += [(LOSSES + name, value, done) for name, value in losses.items()]
        if (now := time.monotonic()) > self.shown + 0.25:
            self.shown = now
            self.activity.report("training", done, total)
            self.activity.share_cores()
        if now > self.flushed + FLUSH_SECONDS:
            with self._tolerant("losses"):
                self.flush()

    def flush(self) -> None:
        self.flushed = time.monotonic()
        if self.points:
            self.tracker.log_series(self.run_id, self.points)
            self.points = []

    def wants_checkpoint(self) -> bool:
        return time.monotonic() > self.saved + self.tracker.project.config.training.checkpoint_seconds

    def checkpoint(self, state: Arrays) -> None:
        """Keep this checkpoint and the one before, in case this one is ever damaged."""
        with self._tolerant("a checkpoint"):
            self.flush()
            with self.tracker.uploading(self.run_id, f"{CHECKPOINTS}/{int(state['done']):09}.safetensors") as path:
                write_arrays(path, state)
            for name in self.tracker.artifacts(self.run_id, CHECKPOINTS)[:-2]:
                self.tracker.remove(self.run_id, name)
        self.saved = max(self.saved, time.monotonic())

    def resume(self) -> Arrays | None:
        for name in reversed(self.tracker.artifacts(self.run_id, CHECKPOINTS)):
            with self.tracker.download(self.run_id, name) as path:
                try:
                    state, _ = read_arrays(path)
                except SynthError:
                    self.log.warning(f"{name} of MLflow run {self.run_id} is damaged; going back to before it")
                    self.tracker.remove(self.run_id, name)
                    continue
            self.offered = int(state["done"])
            self.log.info(f"resuming after step {self.offered}")
            return state
        return None

    def _start_over(self) -> None:
        """The fit has passed its checkpoint over. If that stayed, it would outrank those to come."""
        self.offered = 0
        self.log.warning("the checkpoint is from another kind of device, so the fit starts over")
        with self._tolerant("a checkpoint"):
            self.tracker.remove(self.run_id, CHECKPOINTS)

    @contextmanager
    def _tolerant(self, what: str) -> Iterator[None]:
        try:
            yield
        except (SynthError, OSError) as error:
            self.troubles[what] = describe(error)  # for later: Dagster's log may be on the disk that is full
            self.flushed = self.saved = time.monotonic() + 30  # each try may wait for a time-out


@dataclass
class Fit:
    tracker: "Tracker"
    activity: Activity
    log: logging.Logger
    experiment: "Experiment"
    name: str
    fields: dict[str, Any]
    tags: dict[str, str]
    data: DataRef
    rows: Span  # of the data, those that it learns from

    def obtain(
        self, model: Generator, train: Callable[[Monitor], Generator], retrain: bool = False
    ) -> tuple[FitRef, bool]:
        """The fit's manifest, and whether it had to be trained. Processes that want the same fit take turns."""
        fit_id = digest(self.fields)
        with self.tracker.project.store.lock(fit_id):
            runs = self.tracker.find(self.experiment, "fit_id", fit_id)
            finished = [run for run in runs if run.info.status == "FINISHED"]
            trains = retrain or not finished or not self._is_whole(finished[0])
            if trains:
                unfinished = self._unfinished(runs, retrain)
                run = self.tracker.start(self.experiment, self.name, self.tags | {"fit_id": fit_id}, unfinished)
                self._complete(run.info.run_id, model, train, resumed=bool(unfinished and not retrain))
                finished.insert(0, self.tracker.run(run.info.run_id))
            for replaced in finished[1:]:
                self.tracker.delete(replaced.info.run_id)
            self.tracker.remove(finished[0].info.run_id, CHECKPOINTS)
            if trains and "cell" in self.tags:
                self._drop_abandoned_checkpoints()
        return self._manifest(finished[0]), trains

    def _unfinished(self, runs: list["Run"], retrain: bool) -> "Run | None":
        """The newest run that was cut off. Retraining takes up only its own, as when a cluster's worker has died."""
        unfinished = [run for run in runs if run.info.status != "FINISHED"]
        if retrain:
            unfinished = [run for run in unfinished if run.data.tags.get(DAGSTER_RUN) == self.tags[DAGSTER_RUN]]
        return next(iter(unfinished), None)

    def _complete(self, run_id: str, model: Generator, train: Callable[[Monitor], Generator], resumed: bool) -> None:
        tracker, project, fit_id = self.tracker, self.tracker.project, digest(self.fields)
        try:
            tracker.log(run_id, params=self.fields)
            tracker.log_dataset(run_id, "train", self.rows, self.data.prices)
            # The weights reach the store before MLflow, so a fit that finished while MLflow was away is not redone.
            path = stored_weights(project, fit_id) if resumed else None
            path = path or self._train(run_id, model, train)
            tracker.upload(run_id, MODEL, path.read_bytes())
            tracker.log(run_id, tags={"weights_digest": load(path).weights_digest})
            tracker.end(run_id)
        except BaseException as error:
            with suppress(SynthError, OSError):
                tracker.end(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise

    def _train(self, run_id: str, model: Generator, train: Callable[[Monitor], Generator]) -> Path:
        monitor, project = RunMonitor(self.tracker, run_id, self.activity, self.log), self.tracker.project
        room = RESERVE_BYTES + 16 * self.rows.days * self.data.assets
        with project.store.reserve(room), free_device(project, model.uses_gpu) as model.device:
            self.activity.share_cores()
            started = time.monotonic()
            fitted = train(monitor)
        use_threads(1)  # scoring gains little from more, and crawls on a busy machine
        fitted.save(path := model_path(project, digest(self.fields), fitted.weights_digest))
        for what, cause in monitor.troubles.items():
            self.log.warning(f"the fit went on when it could not record {what}: {cause}")
        monitor.flush()
        self.tracker.log(run_id, {"fit_seconds": time.monotonic() - started}, tags={"device": model.device})
        return path

    def _drop_abandoned_checkpoints(self) -> None:
        """Those of this cell's fits that were cut off, and that this one has overtaken."""
        for run in self.tracker.find(self.experiment, "cell", self.tags["cell"]):
            if run.info.status in ("FAILED", "KILLED") and run.data.tags["budget"] == self.fields["budget"]:
                self.tracker.remove(run.info.run_id, CHECKPOINTS)

    def _is_whole(self, run: "Run") -> bool:
        try:
            return bool(load_model(self.tracker.project, self._manifest(run)))
        except Unavailable:
            raise
        except SynthError as error:
            self.log.warning(f"the fit is done again: {str(error).partition(':')[0]}")
            return False

    def _manifest(self, run: "Run") -> FitRef:
        from pipelines.tracking.manifests import fit_manifest

        return fit_manifest(self.tracker, run, self.data)
