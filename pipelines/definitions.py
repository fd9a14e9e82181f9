"""The Dagster code location."""

import os

import dagster as dg

from pipelines.assets import data, preparation, publishing, scoring, training
from pipelines.automation import reconcile, refresh_schedule
from pipelines.jobs import jobs
from pipelines.project import ONE_THREAD, Project
from pipelines.resources import bench, references


@dg.definitions
def defs() -> dg.Definitions:
    os.environ.update(ONE_THREAD)  # for the processes of the runs that Dagster launches
    project, executor = Project.find(), dg.in_process_executor
    if project.clustered:
        from pipelines.cluster.executor import celery_executor as executor
    return dg.Definitions(
        assets=dg.load_assets_from_modules([data, preparation, training, scoring, publishing]),
        jobs=jobs.values(),
        schedules=[refresh_schedule(project.config.refresh)],
        sensors=[reconcile],
        resources={"bench": bench, "io_manager": references},
        executor=executor,
    )
