"""What each model trains on."""

from collections.abc import Iterator

import dagster as dg

from pipelines.assets.metadata import CPU_POOL
from pipelines.assets.partitions import by_model
from pipelines.assets.resources import Run
from pipelines.planning import grid
from pipelines.project.references import DataRef, ScalerRef, SequencesRef
from synth_models.data.scalers import share_out_of_range
from synth_models.errors import SynthError

MAX_OUT_OF_RANGE = 0.01  # of the holdout's returns, for a model that cannot draw them


@dg.asset(
    group_name="preparation",
    kinds={"numpy"},
    partitions_def=by_model,
    pool=CPU_POOL,
    check_specs=[dg.AssetCheckSpec("holdout_within_reach", asset="scaler")],
)
def scaler(
    context: dg.AssetExecutionContext, run: Run, log_returns: DataRef
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """The map into the model's units, fitted on training rows alone.

    A model whose output is bounded by the training range is refused if 1% or more of the holdout lies beyond it.
    """
    with run.step(context, "scaling"):
        model = grid.recipe(run.project, context.partition_key).create()
        train = run.store.returns(log_returns.train)
        holdout = run.store.returns(log_returns.holdout)
        fitted = model.fit_scaler(train.values, train.symbols)
        outside = share_out_of_range(train.values, holdout.values)
        train_prices = train.values.cumsum(0)
        holdout_prices = train_prices[-1] + holdout.values.cumsum(0)
        metadata = {
            "scaler": model.settings.scaler,
            "share of holdout returns beyond the training range": outside,
            "the same share, had prices been scaled": share_out_of_range(train_prices, holdout_prices),
        }
        refused = model.range_bounded and outside >= MAX_OUT_OF_RANGE
        check = dg.AssetCheckResult(passed=not refused, metadata=metadata)
        if refused:
            yield check
            raise SynthError(
                f"{context.partition_key} cannot draw beyond the range of its training rows, where {outside:.1%} of "
                f"the holdout lies (the limit is {MAX_OUT_OF_RANGE:.0%})"
            )
        ref = ScalerRef(digest=run.store.put_scaler(fitted), name=model.settings.scaler, data=log_returns)
    yield dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)
    yield check


@dg.asset(group_name="preparation", kinds={"numpy"}, partitions_def=by_model, pool=CPU_POOL)
def sequences(context: dg.AssetExecutionContext, run: Run, scaler: ScalerRef) -> dg.MaterializeResult[SequencesRef]:
    """Windows over the scaled training rows. None reaches into the holdout."""
    with run.step(context, "cutting windows"):
        model = grid.recipe(run.project, context.partition_key).create()
        train = run.store.returns(scaler.data.train)
        data = model.sequences(train.values, run.store.scaler(scaler))
        ref = SequencesRef(digest=run.store.put_sequences(data), window=data.window, scaler=scaler)
    metadata = dict(zip(("windows", "days", "assets"), data.windows.shape, strict=True))
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(f"{ref.digest}/{ref.window}"), metadata=metadata)
