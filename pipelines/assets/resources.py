"""What Dagster injects into the assets."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import dagster as dg

from pipelines.planning.plan import Plan
from pipelines.project.activity import Activity
from pipelines.project.errors import LostOutput, describe, is_final
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG
from pipelines.project.records import Record, Records
from pipelines.project.references import Champion, DataRef, Failure, FitRef, Ref
from pipelines.project.tasks import JOBS, Cell, Task, job_of
from synth_models.errors import SynthError

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker


class RunResources:
    """What the steps of a run share: the project as it was when the run began, MLflow, and their progress."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = project.store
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
        task = Task.parse(job_of(asset), context.partition_key if context.has_partition_key else None)
        self.activity.task = task
        inputs = ""
        try:
            inputs = Plan(self.project).inputs(task)
            self._clear_failure(task, asset)
            self.activity.report(stage)
            yield
        except Exception as error:
            self._record_failure(task, asset, inputs, error)
            if isinstance(error, SynthError | OSError):
                raise dg.Failure(describe(error)) from None
            raise

    def _clear_failure(self, task: Task, asset: str) -> None:
        """A failure lapses when its task starts anew, or when the asset that failed is materialized by itself."""
        record = self.project.records.failure(task)
        failure = record.read()
        if failure and asset in (JOBS[task.job][0], failure.asset):
            record.delete()

    def _record_failure(self, task: Task, asset: str, inputs: str, error: Exception) -> None:
        records, message = self.project.records, describe(error)
        failure = Failure(inputs=inputs, message=message, final=is_final(error), asset=asset)
        records.failure(task).write_if_possible(failure)
        if isinstance(error, LostOutput):
            lost = Failure(inputs=Plan(self.project).inputs(error.task), message=message, lost=True)
            records.failure(error.task).write_if_possible(lost)


class PreviousOutputs:
    """What earlier runs gave. Dagster cannot make an asset depend on its own past, so assets name this instead."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def data(self) -> DataRef | None:
        return self._records.data.read()

    def fit(self, cell: Cell) -> FitRef | None:
        return self._records.fit(cell).read()

    def winner(self) -> Champion | None:
        return self._records.latest_winner()


class References(dg.IOManager):
    """Assets pass small references, as JSON; what they refer to never changes."""

    def __init__(self, records: Records) -> None:
        self.records = records

    def handle_output(self, context: dg.OutputContext, obj: Ref) -> None:
        self._record(context, Ref).write(obj)

    def load_input(self, context: dg.InputContext) -> Ref:
        if ref := self._record(context, context.dagster_type.typing_type).read():
            return ref
        partition = f" for {context.asset_partition_key}" if context.has_asset_partitions else ""
        raise dg.Failure(f"materialize {context.asset_key.path[-1]}{partition} first")

    def _record(self, context: dg.InputContext | dg.OutputContext, kind: type[Ref]) -> Record[Ref]:
        asset = context.asset_key.path[-1]
        task = Task.parse(job_of(asset), context.asset_partition_key if context.has_asset_partitions else None)
        return self.records.at(kind, asset, task.partition)


@dg.resource(description="The project, its store and its MLflow.")
def run_resources(context: dg.InitResourceContext) -> Iterator[RunResources]:
    shared = RunResources(Project.find())
    if context.instance and context.run and OWNER_TAG not in context.run.tags:
        context.instance.add_run_tags(context.run.run_id, {OWNER_TAG: shared.activity.owner})
    try:
        yield shared
    finally:
        shared.activity.close()


@dg.resource(description="What earlier runs gave.", required_resource_keys={"run"})
def previous_outputs(context: dg.InitResourceContext) -> PreviousOutputs:
    return PreviousOutputs(context.resources.run.project.records)


@dg.io_manager(required_resource_keys={"run"})
def references(context: dg.InitResourceContext) -> References:
    return References(context.resources.run.project.records)


RESOURCES = {"run": run_resources, "previous": previous_outputs, "io_manager": references}
Run = dg.ResourceParam[RunResources]
Previous = dg.ResourceParam[PreviousOutputs]
