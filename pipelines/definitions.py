"""The Dagster code location."""

import os

import dagster as dg

from pipelines.deployment import deployment_of
from pipelines.deployment.base import ONE_THREAD
from pipelines.execution.jobs import job_definitions
from pipelines.execution.sensor import reconcile, refresh_schedule
from pipelines.project.folder import Project
from pipelines.project.provenance import code_digest


@dg.definitions
def defs() -> dg.Definitions:
    os.environ.update(ONE_THREAD)  # for the processes of the runs that Dagster launches
    code_digest()  # of the source that was just loaded, which the sensor compares with that on disk
    project = Project.find()
    deployment_of(project).configure_dagster_if_possible()
    automation = dg.Definitions(schedules=[refresh_schedule(project.config.refresh)], sensors=[reconcile])
    return dg.Definitions.merge(job_definitions(project), automation)
