"""Finding and opening Dagster's instance: from Dagster's own commands, in odd folders, and when it is damaged."""

import os
import re
import subprocess
import sys

import pytest
from dagster._cli.utils import get_possibly_temporary_instance_for_cli

from pipelines.cli.operate import status
from pipelines.cli.prices import init
from pipelines.deployment.env_file import check_dagster_home
from pipelines.project.folder import ROOT_VARIABLE, Project
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from tests.pipelines.desk import DAYS, Desk, prices

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere such a folder is refused")


@pytest.fixture
def enter(monkeypatch):
    """Go into a folder. PWD follows only on the systems that need it to."""

    def enter(folder):
        monkeypatch.delenv(ROOT_VARIABLE, raising=False)
        monkeypatch.delenv("DAGSTER_HOME", raising=False)
        monkeypatch.chdir(folder)
        if sys.platform != "linux":
            monkeypatch.setenv("PWD", str(folder))

    return enter


def as_dagster_dev_finds_it():
    """The instance's folder, its number of runs, and whether it has read our dagster.yaml."""
    with get_possibly_temporary_instance_for_cli() as instance:
        return os.path.realpath(instance.root_directory), instance.get_runs_count(), not instance.telemetry_enabled


def test_dagsters_own_commands_open_the_instance_of_a_copy_and_of_a_moved_project(desk, tmp_path, enter):
    runs = len(desk.dagster_runs())
    enter(desk.root)
    assert as_dagster_dev_finds_it() == (str(desk.deployment.dagster_home), runs, True)
    enter(moved := desk.root.rename(tmp_path / "moved"))
    assert as_dagster_dev_finds_it() == (str(moved / "dagster_home"), runs, True)


def test_a_new_project_leads_dagster_to_its_instance(tmp_path, enter):
    init(tmp_path)
    enter(tmp_path)
    assert as_dagster_dev_finds_it() == (str(tmp_path / "dagster_home"), 0, True)


def test_a_project_without_the_line_gets_it_and_the_users_lines_stay(tmp_path, enter):
    desk, path = Desk.new(tmp_path), tmp_path / ".env"
    path.write_bytes(b"# mine\r\nTOKEN=secret")
    path.chmod(0o600)
    enter(tmp_path)
    status(as_json=True), status(as_json=True)
    assert as_dagster_dev_finds_it() == (str(tmp_path / "dagster_home"), 0, True)
    desk.configure(cluster={"enabled": True})
    desk.deployment.configure_dagster_if_possible()
    *users, ours = path.read_bytes().splitlines(keepends=True)
    assert users == [b"# mine\r\n", b"TOKEN=secret\n"] and b"/dagster_home/cluster " in ours
    assert path.stat().st_mode & 0o777 == 0o600
    check_dagster_home(tmp_path, desk.deployment.dagster_home)


def test_a_users_own_dagster_home_is_left_alone_and_synth_ui_refuses_another_instance(tmp_path):
    deployment, path = Desk.new(tmp_path).deployment, tmp_path / ".env"
    path.write_text("export DAGSTER_HOME=/elsewhere\n")
    deployment.configure_dagster()
    assert path.read_text() == "export DAGSTER_HOME=/elsewhere\n"
    with pytest.raises(SynthError, match="sets DAGSTER_HOME to /elsewhere"):
        check_dagster_home(tmp_path, deployment.dagster_home)
    path.write_text(f"DAGSTER_HOME={deployment.dagster_home}\n")
    check_dagster_home(tmp_path, deployment.dagster_home)


@on_linux
def test_a_project_works_in_a_folder_with_odd_characters(tmp_path, enter):
    name = """a #1 'b' "c" [2024] {d} * 100% ${HOME} & é株;"""
    desk = Desk.new(tmp_path / name).update(publish=True)
    assert desk.champion.champion.model == "gaussian" and list(tmp_path.iterdir()) == [desk.root]
    with desk.deployment.instance() as instance:
        assert not instance.telemetry_enabled
    enter(desk.root)
    assert as_dagster_dev_finds_it() == (str(desk.deployment.dagster_home), 4, True)


@pytest.mark.parametrize("name", ["why?", "a%41"])
def test_a_folder_that_dagster_would_misread_is_refused_before_anything_is_written(tmp_path, name):
    with pytest.raises(SynthError, match="rename or move the folder"):
        Project.create(tmp_path / name / "study", DataSettings())
    assert not list(tmp_path.iterdir())
    moved = Desk(Desk.new(tmp_path / "plain").root.rename(tmp_path / name))
    before = set(tmp_path.rglob("*"))
    for use in (moved.deployment.activate, moved.dagster_runs):
        with pytest.raises(SynthError, match="rename or move the folder"):
            use()
    assert set(tmp_path.rglob("*")) == before


def follow_remedy(error, path):
    assert f"is damaged: {path}." in str(error.value)
    subprocess.run(re.search("with `(.*)`, and try again", str(error.value))[1], shell=True, check=True)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("history/runs.db", lambda content: b"not a database" * 100),
        ("history/runs/index.db", lambda content: content[:4096].ljust(len(content), b"\xff")),
        ("history/runs/index.db", lambda content: b""),
        ("schedules/schedules.db", lambda content: content[:5000]),
    ],
    ids=["replaced", "overwritten", "emptied", "cut"],
)
def test_a_damaged_database_is_named_and_the_remedy_works(original, tmp_path, name, damage):
    desk = original.copy(tmp_path / "a desk's copy")
    path = desk.deployment.dagster_home / name
    path.write_bytes(damage(path.read_bytes()))
    desk.write(prices(DAYS + 5))
    with pytest.raises(SynthError) as error:
        desk.do("ingest")
    follow_remedy(error, path)
    assert desk.do("ingest") is None and desk.champion == original.champion


def test_the_damaged_log_of_one_run_is_set_aside_alone(desk):
    runs = desk.dagster_runs()
    path = desk.deployment.dagster_home / f"history/runs/{runs[0].run_id}.db"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(SynthError) as error, desk.deployment.instance() as instance:
        instance.all_logs(runs[0].run_id)
    follow_remedy(error, path)
    with desk.deployment.instance() as instance:
        assert instance.all_logs(runs[0].run_id) == [] and instance.get_runs_count() == len(runs)
