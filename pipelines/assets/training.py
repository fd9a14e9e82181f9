"""A cell's fit, and the paths drawn from it."""

import dagster as dg
from pydantic import Field

from pipelines.assets.metadata import CPU_POOL, picture
from pipelines.assets.partitions import by_cell
from pipelines.assets.resources import Bench
from pipelines.planning import grid
from pipelines.planning.grid import Cell
from pipelines.planning.plan import changes, evaluation_id
from pipelines.project.references import FitRef, PathsRef, SequencesRef
from pipelines.tracking.fitting import LOSSES, Fit
from pipelines.tracking.weights import load_model
from synth_models.data.scalers import restore_scaler
from synth_models.data.sequences import Sequences
from synth_models.errors import Unavailable
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor


class Training(dg.Config):
    quick: bool = Field(default=False, description="A smoke budget, whose fits can never become the champion.")
    retrain: bool = Field(default=False, description="Train even if this fit id is on record.")


@dg.asset(group_name="training", kinds={"pytorch", "mlflow"}, partitions_def=by_cell, pool=CPU_POOL)
def trained_model(
    context: dg.AssetExecutionContext, config: Training, bench: dg.ResourceParam[Bench], sequences: SequencesRef
) -> dg.MaterializeResult[FitRef]:
    """One MLflow run for each fit id. A fit on record is not trained again, and one that was cut off resumes."""
    from pipelines.tracking.tracker import FITS

    with bench.step(context, "training"):
        cell, store, data = Cell.parse(context.partition_key), bench.store, sequences.scaler.data
        recipe = grid.recipe(bench.project, cell.model, config.quick)
        grid.add_cells(bench.project, [cell])
        if (sequences.window, sequences.scaler.name) != (recipe.settings["window"], recipe.settings["scaler"]):
            raise Unavailable(f"the settings of {cell.model} have changed: materialize its scaler and sequences first")
        fields, last = recipe.fields(data.train.digest, cell.seed), store.read(FitRef, "trained_model", cell.key)
        model = recipe.create(cell.seed)

        def train(monitor: Monitor) -> Generator:
            reason = (last and changes(last.fields, fields)) or ("asked to retrain" if config.retrain else "no fit yet")
            context.log.info(f"training {cell}: {reason}")
            rows = Sequences(store.get("sequences", sequences.digest)["rows"], sequences.window)
            scaler = restore_scaler(sequences.scaler.name, store.get("scalers", sequences.scaler.digest))
            return model.fit_sequences(rows, scaler, store.returns(data.train).symbols, monitor)

        name = f"{cell} (quick)" if config.quick else str(cell)
        tags = bench.links(context) | {"cell": cell.key, "budget": fields["budget"], "train_digest": data.train.digest}
        fit = Fit(bench.tracker, bench.activity, context.log, FITS, name, fields, tags, data, data.train)
        ref, trained = fit.obtain(model, train, config.retrain)
        metadata = {
            "mlflow": dg.MetadataValue.url(ref.run_url),
            "budget": fields["budget"],
            "trained now": trained,
            "fit_id": ref.fit_id,
            "weights_digest": ref.weights_digest,
            "settings": dg.MetadataValue.json(fields),
        }
        if trained and (losses := bench.tracker.series(ref.run_id, LOSSES)):
            from synth_models.evaluation.report.figures import loss_figure

            bench.tracker.upload(ref.run_id, "figures/losses.png", png := loss_figure(losses))
            metadata["losses"] = picture(png)
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.fit_id), metadata=metadata)


@dg.asset(group_name="training", kinds={"numpy"}, partitions_def=by_cell, pool=CPU_POOL)
def synthetic_paths(
    context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench], trained_model: FitRef
) -> dg.MaterializeResult[PathsRef]:
    """Windows of log returns from anywhere in the training period, drawn with the cell's seed."""
    with bench.step(context, "sampling"):
        model, wanted = load_model(bench.project, trained_model), bench.project.config.evaluation
        paths = model.sample(wanted.paths, min(wanted.horizon, model.max_horizon), seed=model.seed)
        ref = PathsRef(
            digest=bench.store.put("paths", {"paths": paths}),
            evaluation_id=evaluation_id(bench.project, trained_model, trained_model.data),
            fit=trained_model,
        )
    metadata = dict(zip(("paths", "days", "assets"), paths.shape, strict=True))
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)
