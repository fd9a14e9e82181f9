"""`synth ui`: the real daemon, and both UIs in a real browser."""

import re
import shutil

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pipelines.desk import DAYS, answers, free_port, need, prices, until

pytestmark = pytest.mark.xdist_group("ui")


@pytest.fixture(scope="module")
def served(original, tmp_path_factory):
    desk = original.copy(tmp_path_factory.mktemp("ui") / "desk")
    desk.configure(ui={"dagster_port": free_port(), "mlflow_port": free_port()}, refresh={"cron": "* * * * *"})
    desk.write(prices(DAYS + 5))
    with desk.background("ui") as process:
        until(lambda: answers(desk.project.dagster_url) and answers(desk.deployment.mlflow_url), process)
        yield desk, process
        family = process.children(recursive=True)
        process.terminate()
        process.wait(60)
        assert not [member for member in family if member.is_running() and member.status() != psutil.STATUS_ZOMBIE]


def test_the_daemon_scores_new_days_without_training_and_moves_the_champion_on(served, original):
    desk, process = served
    until(lambda: desk.plan.data != original.plan.data and desk.plan.published, process)
    assert desk.champion.champion.fit.data.holdout.days == original.plan.data.holdout.days + 5
    assert [run.info.run_id for run in desk.fits()] == [original.fit().run_id]
    until(lambda: desk.dagster_runs(tags={"dagster/schedule_name": "refresh_prices"}), process)


def test_the_servers_listen_on_loopback_alone_and_a_second_ui_is_refused(served):
    desk, process = served
    sockets = [each for member in process.children(recursive=True) for each in listeners(member)]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert "is in use" in desk.synth("ui").stderr


def listeners(process):
    try:
        return [each for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
    except psutil.NoSuchProcess:
        return []


def test_a_partition_is_materialized_in_dagster_and_two_runs_are_compared_in_mlflow(served):
    need("chromium")
    desk, process = served
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(f"{desk.project.dagster_url}/assets/trained_model")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_text("Select a partition or create one").first.click()
        page.get_by_role("menuitem").filter(has_text="gaussian").click()
        page.get_by_text("Launch runs to materialize").click()
        page.get_by_role("button", name="Add a partition").last.click()
        page.get_by_placeholder("name").fill("2")
        page.get_by_role("button", name="Save").click()
        page.get_by_text("Select a partition or create one").click()
        page.get_by_role("menuitem").get_by_text("2", exact=True).first.click()
        page.get_by_text("Launch runs to materialize").click()
        page.get_by_role("button", name="Launch 1 run").click()
        until(lambda: desk.dagster_runs(job_name="__ASSET_JOB"), process)
        page.goto("about:blank")
        until(lambda: desk.states.get("gaussian|2") == "current", process)
        until(lambda: desk.dagster_runs(job_name="__ASSET_JOB")[0].is_finished, process)
        (launched,) = desk.dagster_runs(job_name="__ASSET_JOB")
        assert launched.is_success and launched.tags["dagster/partition"] == "gaussian|2"

        first, second = desk.fits()
        page.goto(re.search(r"MLflow: +(\S+)", (desk.root / "ui.out").read_text())[1])
        page.get_by_text("gaussian seed 2").wait_for()
        page.locator(".ag-header-select-all input").first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        for run in (first, second):
            expect(page.get_by_text(run.data.tags["fit_id"]).first).to_be_attached(timeout=120_000)
        expect(page.get_by_role("row", name="seed 2 1", exact=True)).to_be_attached()
        expect(page.get_by_role("link", name="auc", exact=True)).to_be_attached(timeout=120_000)
