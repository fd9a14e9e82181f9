"""The monitor that sends a fit's losses and checkpoints to its MLflow run."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipelines.project.activity import Activity
from pipelines.project.errors import describe
from synth_models.errors import SynthError
from synth_models.files import Arrays, read_arrays, write_arrays
from synth_models.models.monitor import Monitor

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker

CHECKPOINTS = "checkpoints"  # a folder of artifacts
LOSSES = "loss/"  # the prefix of metrics
KEPT_CHECKPOINTS = 2  # the one before the last stays, in case the last is damaged
REPORT_SECONDS = 0.25  # between updates of the progress bar and of the share of the cores
FLUSH_SECONDS = 2.0  # between batches of losses
BACKOFF_SECONDS = 30  # after a write that failed, since each try may wait for a time-out


class RunMonitor(Monitor):
    """If MLflow cannot be written the fit goes on, and the losses wait."""

    def __init__(self, tracker: "Tracker", run_id: str, activity: Activity, log: logging.Logger) -> None:
        self.tracker, self.run_id, self.activity, self.log = tracker, run_id, activity, log
        self.unsent: list[tuple[str, float, int]] = []
        self.unrecorded: dict[str, str] = {}  # what could not be written, and why
        self.last_flush = self.last_checkpoint = time.monotonic()
        self.last_report = 0.0
        self.resumed_step = 0  # of the checkpoint that the fit was given

    def progress(self, done: int, total: int, losses: Mapping[str, float]) -> None:
        if 0 < done <= self.resumed_step:
            self._start_over()
        self.unsent += [(LOSSES + name, value, done) for name, value in losses.items()]
        now = time.monotonic()
        if now > self.last_report + REPORT_SECONDS:
            self.last_report = now
            self.activity.report("training", done, total)
            self.activity.share_cores()
        if now > self.last_flush + FLUSH_SECONDS:
            with self._tolerating_failure("losses"):
                self.flush()

    def flush(self) -> None:
        self.last_flush = time.monotonic()
        if self.unsent:
            self.tracker.log_points(self.run_id, self.unsent)
            self.unsent = []

    def wants_checkpoint(self) -> bool:
        return time.monotonic() > self.last_checkpoint + self.tracker.project.config.training.checkpoint_seconds

    def checkpoint(self, state: Arrays) -> None:
        with self._tolerating_failure("a checkpoint"):
            self.flush()
            with self.tracker.uploading(self.run_id, f"{CHECKPOINTS}/{int(state['done']):09}.safetensors") as path:
                write_arrays(path, state)
            for name in self.tracker.artifacts(self.run_id, CHECKPOINTS)[:-KEPT_CHECKPOINTS]:
                self.tracker.remove(self.run_id, name)
        self.last_checkpoint = max(self.last_checkpoint, time.monotonic())

    def resume(self) -> Arrays | None:
        for name in reversed(self.tracker.artifacts(self.run_id, CHECKPOINTS)):
            with self.tracker.download(self.run_id, name) as path:
                try:
                    state, _ = read_arrays(path)
                except SynthError:
                    self.log.warning(f"{name} of MLflow run {self.run_id} is damaged; going back to before it")
                    self.tracker.remove(self.run_id, name)
                    continue
            self.resumed_step = int(state["done"])
            self.log.info(f"resuming after step {self.resumed_step}")
            return state
        return None

    def _start_over(self) -> None:
        """The fit has passed its checkpoint over. If that stayed, it would outrank those to come."""
        self.resumed_step = 0
        self.log.warning("the checkpoint is from another kind of device, so the fit starts over")
        with self._tolerating_failure("a checkpoint"):
            self.tracker.remove(self.run_id, CHECKPOINTS)

    @contextmanager
    def _tolerating_failure(self, what: str) -> Iterator[None]:
        try:
            yield
        except (SynthError, OSError) as error:
            self.unrecorded[what] = describe(error)  # for later: Dagster's log may be on the disk that is full
            self.last_flush = self.last_checkpoint = time.monotonic() + BACKOFF_SECONDS
