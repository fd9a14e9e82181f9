"""One fit, tracked: found on record, resumed from its checkpoint, or trained from the start."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.deployment.mlflow_terms import Experiment
from pipelines.project.activity import Activity, use_threads
from pipelines.project.devices import free_device
from pipelines.project.references import DataRef, FitRef, Span
from pipelines.tracking.manifests import fit_manifest
from pipelines.tracking.monitor import CHECKPOINTS, RunMonitor
from pipelines.tracking.tracker import Run, Tracker
from pipelines.tracking.weights import MODEL, load_model, model_path, stored_weights
from synth_models.digests import digest
from synth_models.errors import SynthError, Unavailable
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.registry import load

DAGSTER_RUN = "dagster.run_url"  # a tag
# Disk space that a fit holds for its weights: a network's, and for each return those of a model that keeps its rows.
RESERVE_BYTES, RESERVE_BYTES_A_RETURN = 2**23, 24


class Obtained(NamedTuple):
    fit: FitRef
    trained_now: bool


@dataclass(kw_only=True)
class Fit:
    tracker: Tracker
    activity: Activity
    log: logging.Logger
    experiment: Experiment
    name: str
    tags: dict[str, str]
    fields: dict[str, Any]  # all that the fit id is a digest of
    data: DataRef
    rows: Span  # of the data, those that it learns from
    model: Generator  # not yet fitted
    train: Callable[[Monitor], Generator]

    @property
    def fit_id(self) -> str:
        return digest(self.fields)

    def obtain(self, retrain: bool = False) -> Obtained:
        """Train the fit unless it is on record. Processes that want the same fit take turns."""
        with self.tracker.project.store.lock(self.fit_id):
            runs = self.tracker.find(self.experiment, "fit_id", self.fit_id)
            finished = [run for run in runs if run.info.status == "FINISHED"]
            recorded = self._usable(finished[0]) if finished and not retrain else None
            fit = recorded or self._complete(self._unfinished(runs, retrain), retrain)
            for run in finished:
                if run.info.run_id != fit.run_id:
                    self.tracker.delete(run.info.run_id)
            self.tracker.remove(fit.run_id, CHECKPOINTS)
            if not recorded and "cell" in self.tags:
                self._drop_abandoned_checkpoints()
        return Obtained(fit, trained_now=not recorded)

    def _usable(self, run: Run) -> FitRef | None:
        """The manifest of a finished run, unless its files are damaged or gone."""
        try:
            fit = fit_manifest(self.tracker, run, self.data)
            load_model(self.tracker.project, fit)
        except Unavailable:
            raise
        except SynthError:
            self.log.warning(f"the files of MLflow run {run.info.run_id} are damaged or missing, so it is fitted anew")
            return None
        return fit

    def _unfinished(self, runs: list[Run], retrain: bool) -> Run | None:
        """The newest run that was cut off. Retraining takes up only its own, as when a cluster's worker has died."""
        unfinished = [run for run in runs if run.info.status != "FINISHED"]
        if retrain:
            unfinished = [run for run in unfinished if run.data.tags.get(DAGSTER_RUN) == self.tags[DAGSTER_RUN]]
        return next(iter(unfinished), None)

    def _complete(self, unfinished: Run | None, retrain: bool) -> FitRef:
        """Bring a run that was cut off, or a new one, to its end."""
        tracker = self.tracker
        run = tracker.start(self.experiment, self.name, self.tags | {"fit_id": self.fit_id}, unfinished)
        run_id = run.info.run_id
        try:
            tracker.log(run_id, params=self.fields)
            tracker.log_dataset(run_id, "train", self.rows, self.data.prices)
            # The weights reach the store before MLflow, so a fit that finished while MLflow was away is not redone.
            stored = stored_weights(tracker.project, self.fit_id) if unfinished and not retrain else None
            path = stored or self._train(run_id)
            tracker.upload(run_id, MODEL, path.read_bytes())
            tracker.log(run_id, tags={"weights_digest": load(path).weights_digest})
            tracker.end(run_id)
        except BaseException as error:
            with suppress(SynthError, OSError):
                tracker.end(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        return fit_manifest(tracker, tracker.run(run_id), self.data)

    def _train(self, run_id: str) -> Path:
        """Gives the file of the weights in the store."""
        project = self.tracker.project
        monitor = RunMonitor(self.tracker, run_id, self.activity, self.log)
        room = RESERVE_BYTES + RESERVE_BYTES_A_RETURN * self.rows.days * self.data.assets
        with project.store.reserve(room), free_device(project, self.model.uses_gpu) as device:
            self.model.device = device
            self.activity.share_cores()
            started = time.monotonic()
            fitted = self.train(monitor)
        use_threads(1)  # scoring gains little from more, and crawls on a busy machine
        path = model_path(project, self.fit_id, fitted.weights_digest)
        fitted.save(path)
        for what, cause in monitor.unrecorded.items():
            self.log.warning(f"the fit went on when it could not record {what}: {cause}")
        monitor.flush()
        self.tracker.log(run_id, {"fit_seconds": time.monotonic() - started}, tags={"device": device})
        return path

    def _drop_abandoned_checkpoints(self) -> None:
        """Those of this cell's fits that were cut off, and that this one has overtaken."""
        for run in self.tracker.find(self.experiment, "cell", self.tags["cell"]):
            if run.info.status in ("FAILED", "KILLED") and run.data.tags["budget"] == self.fields["budget"]:
                self.tracker.remove(run.info.run_id, CHECKPOINTS)
