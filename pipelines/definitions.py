"""The Dagster code location."""

import os

import dagster as dg

from pipelines.assets import data, preparation, publishing, scoring, training
from pipelines.assets.resources import bench, references
from pipelines.execution.jobs import jobs
from pipelines.execution.sensor import reconcile, refresh_schedule
from pipelines.project.folder import ONE_THREAD, Project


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
