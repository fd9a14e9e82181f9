"""Prices, and their returns split in time."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from pipelines.assets.metadata import lines
from pipelines.assets.resources import Bench
from pipelines.planning import ingest
from pipelines.project.references import PricesRef
from synth_models.data import panel
from synth_models.data.sources import load_prices
from synth_models.errors import SynthError

Events = Iterator[dg.MaterializeResult | dg.AssetCheckResult]


class Acceptance(dg.Config):
    accept_prices: bool = Field(default=False, description="Take prices that have lost history or symbols.")


def refusal(error: SynthError) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=False, description=str(error))


@dg.asset(
    group_name="data",
    kinds={"polars", "parquet"},
    check_specs=[dg.AssetCheckSpec("prices_are_sound", asset="equity_prices")],
)
def equity_prices(context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench]) -> Events:
    """Checked adjusted closes, in a long table. Prices that fail a check leave the last good table in place."""
    with bench.step(context, "reading prices"):
        fingerprint = ingest.source_fingerprint(bench.project)
        try:
            prices = load_prices(bench.project.config.data, bench.project.root)
        except SynthError as error:
            yield refusal(error)
            raise
        ref = PricesRef(digest=bench.store.put_prices(prices), fingerprint=fingerprint)
    for note in prices.notes:
        context.log.info(note)
    metadata: dict[str, Any] = {
        "dagster/row_count": prices.table.height,
        "symbols": prices.table["symbol"].n_unique(),
        "sources": dg.MetadataValue.json(prices.sources[:100]),
        "notes": lines(prices.notes),
        "path": dg.MetadataValue.path(bench.store.path("prices", ref.digest)),
    }
    yield dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)
    yield dg.AssetCheckResult(passed=True)


@dg.asset(
    group_name="data",
    kinds={"numpy"},
    check_specs=[dg.AssetCheckSpec("enough_common_days", asset="log_returns")],
)
def log_returns(
    context: dg.AssetExecutionContext, config: Acceptance, bench: dg.ResourceParam[Bench], equity_prices: PricesRef
) -> Events:
    """Daily log returns, cut in time into training and holdout rows, each under its own digest.

    Returns that have lost history or symbols leave the last good ones in place.
    """
    with bench.step(context, "splitting returns"):
        table = bench.store.prices(equity_prices.digest)
        try:
            returns, notes = panel.log_returns(table, bench.project.config.data)
            train, holdout = ingest.split_returns(bench.project, returns, config.accept_prices)
        except SynthError as error:
            yield refusal(error)
            raise
        bench.store.put_returns(train)
        bench.store.put_returns(holdout)
        ref = ingest.describe(bench.project, equity_prices, table, train, holdout)
    for note in notes:
        context.log.info(note)
    metadata: dict[str, Any] = {"train": str(ref.train), "holdout": str(ref.holdout), "notes": lines(notes)}
    metadata |= {"train_digest": train.digest, "holdout_digest": holdout.digest, "symbols": ", ".join(train.symbols)}
    yield dg.MaterializeResult(
        value=ref, data_version=dg.DataVersion(f"{train.digest}/{holdout.digest}"), metadata=metadata
    )
    yield dg.AssetCheckResult(passed=True)
