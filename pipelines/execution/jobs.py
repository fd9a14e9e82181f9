"""One job for each kind of task. The leaderboard has its own, so that a failed cell cannot hold it up."""

from typing import Any

import dagster as dg

from pipelines.assets import data, preparation, publishing, scoring, training
from pipelines.assets.resources import RESOURCES
from pipelines.deployment import deployment_of
from pipelines.planning.schedule import Request
from pipelines.project.folder import Project
from pipelines.project.tasks import JOBS, Job

DESCRIPTIONS = {
    "ingest": "Read the prices and split their returns.",
    "prepare": "Scale and window the training rows for one model.",
    "cell": "Train, sample and score one model at one seed.",
    "publish": "Rank the grid, write the report and register the champion.",
}
BRIEF = ("ingest", "prepare")  # too brief to send to a cluster's workers

jobs = {
    job: dg.define_asset_job(
        job, list(assets), description=DESCRIPTIONS[job], executor_def=dg.in_process_executor if job in BRIEF else None
    )
    for job, assets in JOBS.items()
}


def job_definitions(project: Project) -> dg.Definitions:
    """The assets, and all that their jobs need to run."""
    return dg.Definitions(
        assets=dg.load_assets_from_modules([data, preparation, training, scoring, publishing]),
        jobs=jobs.values(),
        resources=RESOURCES,
        executor=deployment_of(project).executor(),
    )


def resolve_job(name: Job) -> dg.JobDefinition:
    """A job of the project that we are working in. A cluster's workers call this by its name."""
    return job_definitions(Project.find()).resolve_job_def(name)


def run_config(job: Job, request: Request) -> dict[str, Any]:
    """The console stays quiet: a run's log is in Dagster."""
    ops = {
        "ingest": {"log_returns": {"config": {"accept_prices": request.accept_prices}}},
        "cell": {"trained_model": {"config": {"quick": request.quick, "retrain": request.retrain}}},
    }
    return {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}, "ops": ops.get(job, {})}
