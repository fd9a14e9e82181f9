"""The rules on who may import what."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOT_ON_A_GPU_HOST = "arch dagster matplotlib mlflow pandas polars pyarrow pydantic safetensors skfolio typer"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "barred", "but"),
    [
        ("synth_models", "dagster mlflow pipelines pickle", None),
        ("synth_models/data", "synth_models.models synth_models.evaluation synth_models.kernels torch", None),
        ("synth_models/kernels", "synth_models.models synth_models.evaluation", None),
        ("synth_models/models", "synth_models.evaluation", None),
        ("synth_models/evaluation", "synth_models.models", None),
        ("pipelines", "mlflow", "tracking"),
        ("pipelines", "celery dagster_celery redis", "cluster"),
        ("pipelines", "scipy sklearn numba arch pickle", None),
    ],
)
def test_layers(folder, barred, but):
    files = [path for path in (ROOT / folder).rglob("*.py") if but not in path.relative_to(ROOT).parts]
    prefixes = tuple(f"{name}." for name in barred.split())
    assert files
    assert [(path, name) for path in files for name in imports(path) if f"{name}.".startswith(prefixes)] == []


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from pipelines.cli import app; app(['--help'])", "torch mlflow dagster numpy pydantic"),
        (
            "from pipelines.definitions import defs, dg; dg.Definitions.validate_loadable(defs())",
            "torch mlflow celery",
        ),
        ("from synth_models.models.registry import *; [model_class(name) for name in MODELS]", NOT_ON_A_GPU_HOST),
    ],
    ids=["help", "definitions", "models"],
)
def test_loads_without(code, absent):
    blocked = f"import sys; sys.modules.update(dict.fromkeys({absent.split()}))\n"
    result = subprocess.run([sys.executable, "-c", blocked + code], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["synth.toml", "workspace.yaml", "dagster_home/dagster.yaml"])
def test_the_checkout_is_a_project_like_any_other(name):
    assert (ROOT / name).read_text() == (ROOT / "pipelines/project/templates" / Path(name).name).read_text()


def test_the_checkout_leads_dagster_to_its_instance():
    assert re.match(r"DAGSTER_HOME=\S+/dagster_home ", (ROOT / ".env").read_text())
