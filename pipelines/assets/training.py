"""A cell's fit, and the paths drawn from it."""

from typing import Any

import dagster as dg
from pydantic import Field

from pipelines.assets.metadata import CPU_POOL, picture
from pipelines.assets.partitions import by_cell
from pipelines.assets.resources import Previous, Run
from pipelines.deployment.mlflow_terms import Experiment
from pipelines.planning.plan import Plan, changes, evaluation_id
from pipelines.planning.schedule import Request, trains_quickly
from pipelines.project.references import FitRef, PathsRef, SequencesRef
from pipelines.project.tasks import Cell
from pipelines.tracking.monitor import LOSSES
from pipelines.tracking.weights import load_model
from synth_models.errors import Unavailable
from synth_models.evaluation.report.figures import loss_figure
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor


class Training(dg.Config):
    quick: bool = Field(default=False, description="A smoke budget, which never wins, nor replaces a full fit.")
    retrain: bool = Field(default=False, description="Train even if this fit is on record, or a full one.")


@dg.asset(group_name="training", kinds={"pytorch", "mlflow"}, partitions_def=by_cell, pool=CPU_POOL)
def trained_model(
    context: dg.AssetExecutionContext, config: Training, run: Run, previous: Previous, sequences: SequencesRef
) -> dg.MaterializeResult[FitRef]:
    """One MLflow run for each fit id. A fit on record is not trained again, and one that was cut off resumes."""
    from pipelines.tracking.fitting import Fit

    with run.step(context, "training"):
        cell = Cell.parse(context.partition_key)
        data = sequences.scaler.data
        plan = Plan(run.project, data)
        quick = config.quick and trains_quickly(plan.status(cell), Request(quick=True, retrain=config.retrain))
        recipe = plan.recipe(cell.model, quick)
        if (sequences.window, sequences.scaler.name) != (recipe.settings["window"], recipe.settings["scaler"]):
            raise Unavailable(f"the settings of {cell.model} have changed: materialize its scaler and sequences first")
        fields = recipe.fields(data.train.digest, cell.seed)
        model = recipe.create(cell.seed)

        def train(monitor: Monitor) -> Generator:
            context.log.info(f"training {cell}: {_reason_to_train(previous.fit(cell), fields, config.retrain)}")
            symbols = run.store.returns(data.train).symbols
            scaler = run.store.scaler(sequences.scaler)
            return model.fit_sequences(run.store.sequences(sequences), scaler, symbols, monitor)

        fit, trained_now = Fit(
            tracker=run.tracker,
            activity=run.activity,
            log=context.log,
            experiment=Experiment.FITS,
            name=f"{cell} (quick)" if quick else str(cell),
            tags=run.links(context) | {"cell": cell.key, "budget": fields["budget"], "train_digest": data.train.digest},
            fields=fields,
            data=data,
            rows=data.train,
            model=model,
            train=train,
        ).obtain(config.retrain)
        metadata = {
            "mlflow": dg.MetadataValue.url(fit.run_url),
            "budget": fields["budget"],
            "trained now": trained_now,
            "fit_id": fit.fit_id,
            "weights_digest": fit.weights_digest,
            "settings": dg.MetadataValue.json(fields),
        }
        losses = run.tracker.curves(fit.run_id, LOSSES) if trained_now else {}
        if losses:
            png = loss_figure(losses)
            run.tracker.upload(fit.run_id, "figures/losses.png", png)
            metadata["losses"] = picture(png)
    return dg.MaterializeResult(value=fit, data_version=dg.DataVersion(fit.fit_id), metadata=metadata)


def _reason_to_train(last: FitRef | None, fields: dict[str, Any], retrain: bool) -> str:
    if last and last.fields != fields:
        return changes(last.fields, fields)
    return "asked to retrain" if retrain else "no fit yet"


@dg.asset(group_name="training", kinds={"numpy"}, partitions_def=by_cell, pool=CPU_POOL)
def synthetic_paths(
    context: dg.AssetExecutionContext, run: Run, trained_model: FitRef
) -> dg.MaterializeResult[PathsRef]:
    """Windows of log returns from anywhere in the training period, drawn with the cell's seed."""
    with run.step(context, "sampling"):
        model = load_model(run.project, trained_model)
        wanted = run.project.config.evaluation
        paths = model.sample(wanted.paths, min(wanted.horizon, model.max_horizon), seed=model.seed)
        ref = PathsRef(
            digest=run.store.put_paths(paths),
            evaluation_id=evaluation_id(run.project, trained_model, trained_model.data),
            fit=trained_model,
        )
    metadata = dict(zip(("paths", "days", "assets"), paths.shape, strict=True))
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)
