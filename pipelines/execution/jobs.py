"""One job for each kind of task. The leaderboard has its own, so that a failed cell cannot hold it up."""

from typing import Any

import dagster as dg

from pipelines.project.references import JOBS

DESCRIPTIONS = {
    "ingest": "Read the prices and split their returns.",
    "prepare": "Scale and window the training rows for one model.",
    "cell": "Train, sample and score one model at one seed.",
    "publish": "Rank the grid, write the report and crown the champion.",
}

LOCAL = ("ingest", "prepare")  # too brief to send to a cluster's workers

jobs = {
    job: dg.define_asset_job(
        job, list(assets), description=DESCRIPTIONS[job], executor_def=dg.in_process_executor if job in LOCAL else None
    )
    for job, assets in JOBS.items()
}


def run_config(job: str, quick: bool = False, retrain: bool = False, accept_prices: bool = False) -> dict[str, Any]:
    """The console stays quiet: a run's log is in Dagster."""
    ops = {
        "ingest": {"log_returns": {"config": {"accept_prices": accept_prices}}},
        "cell": {"trained_model": {"config": {"quick": quick, "retrain": retrain}}},
    }
    return {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}, "ops": ops.get(job, {})}
