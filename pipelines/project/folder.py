"""A project: the nearest folder with a synth.toml, and the places in it."""

import os
import re
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Self

import tomlkit

from pipelines.cluster import services
from pipelines.project.config import read_config
from pipelines.project.env_file import write_dagster_home
from pipelines.project.store import Store
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from synth_models.files import atomic

CONFIG = "synth.toml"
ROOT_VARIABLE = "SYNTH_PROJECT"  # tells the processes that we start, whatever their working directory
TEMPLATES = files("pipelines.project") / "templates"
SCAFFOLD = {"workspace.yaml": "workspace.yaml", "dagster_home/dagster.yaml": "dagster.yaml", ".gitignore": "gitignore"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}

# Dagster puts its folder's path into SQLite's URLs unescaped. It also reads the path as a glob pattern, which does no
# harm where `env_file` can spell it without the folder's name.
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
        self.mlruns = self.root / "mlruns"
        self.clustered = self.config.cluster.enabled
        self.dagster_home = self.root / "dagster_home" / ("cluster" if self.clustered else "")
        self.report = self.root / "reports" / "report.html"
        self.dagster_url = f"http://127.0.0.1:{self.config.ui.dagster_port}"

    @property
    def mlflow_url(self) -> str:
        if self.clustered:
            return services.address(services.MLFLOW).rstrip("/")
        return f"http://127.0.0.1:{self.config.ui.mlflow_port}"

    @property
    def slots(self) -> int:
        """How many cells may be at work at once."""
        from joblib import cpu_count

        return self.config.cluster.cells if self.clustered else cpu_count()

    @classmethod
    def find(cls) -> Self:
        """The project that we are working in. Where it may be written to, its `.env` is brought up to date."""
        start = Path(os.environ.get(ROOT_VARIABLE) or Path.cwd())
        for folder in (start, *start.parents):
            if (folder / CONFIG).is_file():
                project = cls(folder)
                if (folder / "dagster_home").is_dir():
                    with suppress(OSError):
                        project.configure_dagster()
                return project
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
            inside = root.resolve()
            paths = [path.resolve() for path in data.prices]
            settings["prices"] = [str(p.relative_to(inside) if p.is_relative_to(inside) else p) for p in paths]
        text = (TEMPLATES / CONFIG).read_text("utf-8").replace("[data]\n", "[data]\n" + tomlkit.dumps(settings), 1)
        root.mkdir(parents=True, exist_ok=True)
        (root / CONFIG).write_text(text, "utf-8")
        project = cls(root)
        project.scaffold()
        return project

    def scaffold(self) -> None:
        """Add what is missing beside synth.toml, and overwrite nothing of the user's."""
        check_path(self.root)
        self.mlruns.mkdir(exist_ok=True)
        for name, template in SCAFFOLD.items():
            if not (self.root / name).exists():
                with atomic(self.root / name) as scratch:
                    scratch.write_bytes((TEMPLATES / template).read_bytes())
        self.configure_dagster()

    def configure_dagster(self) -> None:
        """Write what Dagster's own commands need to find the instance that synth.toml asks for."""
        if self.clustered:
            path = self.dagster_home / "dagster.yaml"
            settings = (self.dagster_home.parent / "dagster.yaml").read_bytes() + services.STORAGE.encode()
            if not path.exists() or path.read_bytes() != settings:
                with atomic(path) as scratch:
                    scratch.write_bytes(settings)
        write_dagster_home(self.root, self.dagster_home)

    def activate(self) -> None:
        """Point this process, and those it starts, at the project. Their numerical libraries start on one thread."""
        self.scaffold()
        if self.clustered:
            services.check_environment()
        os.environ.update(ONE_THREAD | {ROOT_VARIABLE: str(self.root)})
