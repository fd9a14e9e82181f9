"""The rules on who may import what. An import inside a function, or for type checking alone, counts as any other."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOT_ON_A_GPU_HOST = "arch dagster matplotlib mlflow pandas polars pyarrow pydantic safetensors skfolio typer"
MOST_MODULES = 13  # in one folder

# The parts of each package. One may import those before it, and none after it.
ORDER = {
    "synth_models": "errors wording digests files data kernels models evaluation scenarios",
    "pipelines": "project cluster deployment tracking planning lineage market outside assets execution definitions cli",
}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for package in ORDER for path in (ROOT / package).rglob("*.py")}


def imports(path):
    """The module behind each import, or the dotted name of what it takes from a library."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                yield node.module if node.module in MODULES and name not in MODULES else name


GRAPH = {module: set(imports(path)) for module, path in MODULES.items()}


def is_within(name, package):
    return f"{name}.".startswith(f"{package}.")


def test_no_module_imports_itself_by_way_of_others():
    TopologicalSorter(GRAPH).prepare()


@pytest.mark.parametrize("package", sorted(name for name, path in MODULES.items() if path.name == "__init__.py"))
def test_the_parts_of_a_package_import_one_way_and_are_few(package):
    def part(name):
        return name.removeprefix(f"{package}.").partition(".")[0]

    inside = {name for name in MODULES if name.startswith(f"{package}.")}
    graph = {part(name): set() for name in inside}
    for name in inside:
        graph[part(name)] |= {part(other) for other in GRAPH[name] & inside} - {part(name)}
    TopologicalSorter(graph).prepare()
    assert len(list(MODULES[package].parent.glob("[!_]*.py"))) <= MOST_MODULES
    if package in ORDER:
        order = ORDER[package].split()
        assert sorted(graph) == sorted(order)
        assert [
            (name, other) for name in order for other in graph[name] if order.index(other) > order.index(name)
        ] == []


@pytest.mark.parametrize(
    ("package", "barred", "but"),
    [
        ("synth_models", "dagster mlflow pipelines pickle", ""),
        ("synth_models.data", "torch", ""),
        ("synth_models.evaluation", "synth_models.models", ""),
        ("pipelines", "mlflow", "pipelines.tracking pipelines.deployment"),
        ("pipelines", "celery dagster_celery redis psycopg2", "pipelines.cluster"),
        ("pipelines", "scipy sklearn numba arch pickle", ""),
    ],
)
def test_libraries_stay_in_their_layers(package, barred, but):
    modules = [name for name in MODULES if is_within(name, package)]
    modules = [name for name in modules if not any(is_within(name, spared) for spared in but.split())]
    assert modules
    found = [
        (name, other) for name in modules for other in GRAPH[name] for bar in barred.split() if is_within(other, bar)
    ]
    assert found == []


def test_one_module_chooses_between_a_machine_and_a_cluster():
    assert [name for name, path in MODULES.items() if "cluster.enabled" in path.read_text()] == ["pipelines.deployment"]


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
