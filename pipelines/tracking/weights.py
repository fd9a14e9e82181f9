"""A fit's weights: an artifact of its MLflow run, with a copy in the store."""

import shutil
from contextlib import suppress
from pathlib import Path

from pipelines.project.folder import Project
from pipelines.project.references import FitRef
from synth_models.errors import SynthError
from synth_models.files import atomic, read_arrays
from synth_models.models.base import Generator
from synth_models.models.registry import load

MODEL = "model.safetensors"


def model_path(project: Project, fit_id: str, weights_digest: str) -> Path:
    return project.store.path("models", f"{fit_id}-{weights_digest}")


def stored_weights(project: Project, fit_id: str) -> Path | None:
    """A whole file of this fit's weights in the store, if there is one."""
    for path in project.store.path("models", fit_id).parent.glob(f"{fit_id}-*"):
        with suppress(SynthError):
            load(path)
            return path
    return None


def load_model(project: Project, fit: FitRef) -> Generator:
    """From the store, or else from MLflow: a damaged or missing copy in the store is replaced."""
    path = model_path(project, fit.fit_id, fit.weights_digest)
    with suppress(SynthError):
        return load(path)
    from pipelines.tracking.tracker import Tracker

    tracker = Tracker(project)
    with tracker.download(fit.run_id, MODEL) as download:
        try:
            read_arrays(download)
        except SynthError:
            raise tracker.unusable(fit.run_id, MODEL, "damaged in") from None
        model = load(download)
        with suppress(OSError), atomic(path) as scratch:  # a read-only project does without the copy
            shutil.copyfile(download, scratch)
    return model
