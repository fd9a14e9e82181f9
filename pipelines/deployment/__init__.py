"""Where a project's Dagster and MLflow run: on one machine, or on a cluster."""

from pipelines.deployment.base import Deployment
from pipelines.deployment.cluster import Cluster
from pipelines.deployment.local import Local
from pipelines.project.folder import Project


def deployment_of(project: Project) -> Deployment:
    """The one place that chooses between the two."""
    return Cluster(project) if project.config.cluster.enabled else Local(project)
