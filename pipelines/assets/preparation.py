"""What each model trains on."""

from collections.abc import Iterator

import dagster as dg

from pipelines.assets.metadata import CPU_POOL
from pipelines.assets.partitions import by_model
from pipelines.assets.resources import Bench
from pipelines.planning import grid
from pipelines.project.references import DataRef, ScalerRef, SequencesRef
from synth_models.data.scalers import restore_scaler, share_out_of_range
from synth_models.errors import SynthError

MAX_OUT_OF_RANGE = 0.01


@dg.asset(
    group_name="preparation",
    kinds={"numpy"},
    partitions_def=by_model,
    pool=CPU_POOL,
    check_specs=[dg.AssetCheckSpec("holdout_within_reach", asset="scaler")],
)
def scaler(
    context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench], log_returns: DataRef
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """The map into the model's units, fitted on training rows alone.

    A model whose output is bounded by the training range is refused if 1% or more of the holdout lies beyond it.
    """
    with bench.step(context, "scaling"):
        model = grid.recipe(bench.project, context.partition_key).create()
        train, holdout = bench.store.returns(log_returns.train), bench.store.returns(log_returns.holdout)
        fitted = model.fit_scaler(train.values, train.symbols)
        outside = share_out_of_range(train.values, holdout.values)
        levels = bench.store.returns(log_returns.train, log_returns.holdout).values.cumsum(0)
        metadata = {
            "scaler": model.settings.scaler,
            "share of holdout returns beyond the training range": outside,
            "the same share, had prices been scaled": share_out_of_range(levels[: len(train)], levels[len(train) :]),
        }
        refused = model.range_bounded and outside >= MAX_OUT_OF_RANGE
        check = dg.AssetCheckResult(passed=not refused, metadata=metadata)
        if refused:
            yield check
            raise SynthError(
                f"{context.partition_key} cannot draw beyond the range of its training rows, where {outside:.1%} of "
                f"the holdout lies (the limit is {MAX_OUT_OF_RANGE:.0%})"
            )
        ref = ScalerRef(digest=bench.store.put("scalers", vars(fitted)), name=model.settings.scaler, data=log_returns)
    yield dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)
    yield check


@dg.asset(group_name="preparation", kinds={"numpy"}, partitions_def=by_model, pool=CPU_POOL)
def sequences(
    context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench], scaler: ScalerRef
) -> dg.MaterializeResult[SequencesRef]:
    """Windows over the scaled training rows. None reaches into the holdout."""
    with bench.step(context, "cutting windows"):
        model = grid.recipe(bench.project, context.partition_key).create()
        fitted = restore_scaler(scaler.name, bench.store.get("scalers", scaler.digest))
        data = model.sequences(bench.store.returns(scaler.data.train).values, fitted)
        ref = SequencesRef(digest=bench.store.put("sequences", {"rows": data.rows}), window=data.window, scaler=scaler)
    metadata = dict(zip(("windows", "days", "assets"), data.windows.shape, strict=True))
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(f"{ref.digest}/{ref.window}"), metadata=metadata)
