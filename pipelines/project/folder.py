"""A project: the nearest folder with a synth.toml, and the places in it."""

import os
import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Self

import tomlkit

from pipelines.project.config import CONFIG, read_config
from pipelines.project.store import Store
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from synth_models.files import atomic

ROOT_VARIABLE = "SYNTH_PROJECT"  # tells the processes that we start, whatever their working directory
TEMPLATES = files("pipelines.project") / "templates"
SCAFFOLD = {"workspace.yaml": "workspace.yaml", "dagster_home/dagster.yaml": "dagster.yaml", ".gitignore": "gitignore"}

# Dagster puts its folder's path into SQLite's URLs unescaped. It also reads the path as a glob pattern, which does no
# harm where `.env` can spell it without the folder's name.
MISREAD_IN_PATH = r"\?|%[0-9A-Fa-f]{2}" if sys.platform == "linux" else r"[?*[]|%[0-9A-Fa-f]{2}"


def check_path(root: Path) -> None:
    """Refuse a folder whose path would send Dagster's files elsewhere."""
    if found := re.search(MISREAD_IN_PATH, str(root)):
        raise SynthError(f"Dagster cannot work in {root}, since the path holds {found[0]!r}: rename or move the folder")


class Project:
    """Holds synth.toml as it was when the object was made."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.config = read_config(self.root / CONFIG)
        self.store = Store(self.root / "store")
        self.records = self.store.records
        self.mlruns = self.root / "mlruns"
        self.report = self.root / "reports" / "report.html"
        self.name = self.config.cluster.name  # of its experiments and its registered model in MLflow
        self.dagster_url = f"http://127.0.0.1:{self.config.ui.dagster_port}"

    @classmethod
    def find(cls) -> Self:
        """The project that we are working in."""
        start = Path(os.environ.get(ROOT_VARIABLE) or Path.cwd())
        for folder in (start, *start.parents):
            if (folder / CONFIG).is_file():
                return cls(folder)
        raise SynthError(f"no {CONFIG} in {start} or above it: `synth init` makes a project")

    @classmethod
    def open(cls, folder: str | Path | None) -> Self:
        """The project in `folder`, or else the one that we are working in."""
        return cls.find() if folder is None else cls(Path(folder))

    @classmethod
    def create(cls, root: Path, data: DataSettings) -> Self:
        """Write a new project, whose synth.toml shows the other settings' defaults in comments."""
        if (root / CONFIG).exists():
            raise SynthError(f"{root / CONFIG} exists already: edit it, or name another folder")
        check_path(root.resolve())
        settings = data.model_dump(exclude_defaults=True)
        if data.prices:
            settings["prices"] = [str(_relative_if_inside(path, root)) for path in data.prices]
        template = (TEMPLATES / CONFIG).read_text("utf-8")
        root.mkdir(parents=True, exist_ok=True)
        (root / CONFIG).write_text(template.replace("[data]\n", "[data]\n" + tomlkit.dumps(settings), 1), "utf-8")
        project = cls(root)
        project.scaffold()
        return project

    def scaffold(self) -> None:
        """Add what is missing beside synth.toml, and overwrite nothing."""
        check_path(self.root)
        self.mlruns.mkdir(exist_ok=True)
        for name, template in SCAFFOLD.items():
            if not (self.root / name).exists():
                with atomic(self.root / name) as scratch:
                    scratch.write_bytes((TEMPLATES / template).read_bytes())


def _relative_if_inside(path: Path, root: Path) -> Path:
    """So that prices in the project's folder move with it."""
    path, root = path.resolve(), root.resolve()
    return path.relative_to(root) if path.is_relative_to(root) else path
