"""What Dagster injects into the assets."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import dagster as dg

from pipelines.planning.plan import Plan
from pipelines.project.activity import Activity
from pipelines.project.errors import describe, is_final
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG
from pipelines.project.references import JOBS, Failure, Ref, Task
from synth_models.errors import SynthError

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker


class Bench:
    """What the steps of a run share: the project as it was when the run began, MLflow, and the note of their work."""

    def __init__(self, project: Project) -> None:
        self.project, self.store = project, project.store
        self.activity = Activity(self.store)

    @cached_property
    def tracker(self) -> "Tracker":
        from pipelines.tracking.tracker import Tracker

        return Tracker(self.project)

    def links(self, context: dg.AssetExecutionContext) -> dict[str, str]:
        """MLflow tags that lead back to this Dagster run."""
        url = f"{self.project.dagster_url}/runs/{context.run.run_id}"
        return {"dagster.run_url": url, "mlflow.note.content": f"Made by [this Dagster run]({url})."}

    @contextmanager
    def step(self, context: dg.AssetExecutionContext, stage: str) -> Iterator[None]:
        """Tell others what this step is doing, and put its failure on record against the inputs that it began with."""
        asset = context.asset_key.path[-1]
        task = self.activity.task = Task.of(asset, str(context.partition_key) if context.has_partition_key else "")
        inputs = ""
        try:
            inputs = Plan(self.project).inputs(task)
            if asset == JOBS[task.job][0]:
                self.store.forgive(task)
            self.activity.report(stage)
            yield
        except Exception as error:
            self.store.fail(task, Failure(inputs=inputs, message=describe(error), final=is_final(error)))
            if isinstance(error, SynthError | OSError):
                raise dg.Failure(describe(error)) from None
            raise


@dg.resource(description="The project, its store and its MLflow.")
def bench(context: dg.InitResourceContext) -> Iterator[Bench]:
    shared = Bench(Project.find())
    if context.instance and context.run and OWNER_TAG not in context.run.tags:
        context.instance.add_run_tags(context.run.run_id, {OWNER_TAG: shared.activity.owner})
    try:
        yield shared
    finally:
        shared.activity.close()


class References(dg.IOManager):
    """Assets pass small references, as JSON; what they refer to never changes."""

    def __init__(self, project: Project) -> None:
        self.store = project.store

    def handle_output(self, context: dg.OutputContext, obj: Ref) -> None:
        self.store.write(obj, *self._place(context))

    def load_input(self, context: dg.InputContext) -> Ref:
        asset, partition = self._place(context)
        if ref := self.store.read(context.dagster_type.typing_type, asset, partition):
            return ref
        raise dg.Failure(f"materialize {asset}{f' for {partition}' * bool(partition)} first")

    @staticmethod
    def _place(context: dg.InputContext | dg.OutputContext) -> tuple[str, str]:
        return context.asset_key.path[-1], str(context.asset_partition_key) if context.has_asset_partitions else ""


@dg.io_manager(required_resource_keys={"bench"})
def references(context: dg.InitResourceContext) -> References:
    return References(context.resources.bench.project)
