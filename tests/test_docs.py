"""The manual's examples run, and its links and commands exist. test_scenarios.py runs those that need a project."""

import re
from itertools import product
from pathlib import Path

import pytest
from typer.main import get_command

from pipelines.cli import app
from pipelines.definitions import defs
from pipelines.project.config import read_config
from synth_models.models import registry

ROOT = Path(__file__).parents[1]
PAGES = {str(path.relative_to(ROOT)): path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in sorted(PAGES) if blocks(page, "python")])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {"__name__": "example"})


def test_the_new_generator_of_the_manual_keeps_the_contract(tmp_path, monkeypatch, returns):
    (source,) = blocks("docs/architecture.md", "python")
    (tmp_path / "student.py").write_text(source)
    monkeypatch.setattr("synth_models.models.__path__", [str(Path(registry.__file__).parent), str(tmp_path)])
    monkeypatch.setitem(registry.MODELS, "student", "student.Student")
    model = registry.create("student", freedom=6).fit(returns)
    model.save(tmp_path / "saved")
    paths = registry.load(tmp_path / "saved").sample(2000, seed=1)
    assert (paths == model.sample(2000, seed=1)).all()
    assert paths.std((0, 1)) == pytest.approx(returns.std(0), rel=0.05)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_settings_commands_and_links_exist(page, tmp_path):
    text, commands = PAGES[page].read_text("utf-8"), get_command(app).commands
    for block in blocks(page, "toml"):
        (tmp_path / "synth.toml").write_text(block, "utf-8")
        read_config(tmp_path / "synth.toml")
    for name, rest in re.findall(r"(?:^|`|bin/)synth ([a-z]+)([^`#\n]*)", text, re.M):
        known = {option for each in commands[name].params for option in [*each.opts, *each.secondary_opts]}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}
    for target in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text):
        assert (PAGES[page].parent / target).exists()


def test_the_diagram_is_the_asset_graph(monkeypatch):
    monkeypatch.chdir(ROOT)
    (diagram,) = blocks("docs/architecture.md", "mermaid")
    drawn = set()
    for parents, children in re.findall(r"^ *(.+) --> (.+)$", diagram, re.M):
        drawn |= set(product(parents.split(" & "), children.split(" & ")))
    specs = defs().resolve_all_asset_specs()
    assert drawn == {(parent.asset_key.path[-1], spec.key.path[-1]) for spec in specs for parent in spec.deps}
