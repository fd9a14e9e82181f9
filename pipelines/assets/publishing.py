"""The leaderboard, and the champion that it crowns."""

import json
from typing import Any

import dagster as dg

from pipelines.assets.metadata import CPU_POOL, GPU_QUEUE, QUEUE_TAG, lines
from pipelines.assets.resources import Bench
from pipelines.local.database import alias_uri
from pipelines.market.serving import latest_winner
from pipelines.planning import ingest
from pipelines.planning.grid import Recipe
from pipelines.planning.leaderboard import Leaderboard
from pipelines.planning.plan import Plan
from pipelines.project.references import SECTIONS, ChampionRef, LeaderboardRef, ServingRef
from pipelines.tracking.fitting import Fit
from pipelines.tracking.weights import load_model
from synth_models.errors import Unavailable
from synth_models.evaluation.card import HEADLINE
from synth_models.files import atomic


@dg.asset(group_name="publishing", kinds={"mlflow"}, deps=SECTIONS, pool=CPU_POOL)
def leaderboard(
    context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench]
) -> dg.MaterializeResult[LeaderboardRef]:
    """Means over seeds, ranked by out-of-time FZ0 among the models that pass every gate, and the HTML report."""
    from pipelines.tracking.tracker import LEADERBOARDS

    tracker, plan = bench.tracker, Plan(bench.project)
    with bench.step(context, "ranking"):
        if not plan.data:
            raise Unavailable("materialize log_returns first")
        board = Leaderboard(plan, plan.data, tracker)
        html, standings = board.html().encode(), board.ranking.standings
        tags = bench.links(context) | {"leaderboard": plan.digest, "verdict": board.ranking.verdict}
        tags |= {"train_digest": plan.data.train.digest, "holdout_digest": plan.data.holdout.digest}
        with bench.store.lock("leaderboard"):
            known = next(iter(tracker.find(LEADERBOARDS, "leaderboard", plan.digest)), None)
            run = tracker.start(LEADERBOARDS, f"leaderboard to {plan.data.holdout.end}", tags, known)
            tracker.log_dataset(run.info.run_id, "train", plan.data.train, plan.data.prices)
            tracker.log_dataset(run.info.run_id, "holdout", plan.data.holdout, plan.data.prices)
            fits = {cell.key: fit.run_id for cell in board.cards if (fit := plan.cells[cell].fit)}
            tracker.upload(run.info.run_id, "data/fits.json", json.dumps(fits, indent=2).encode())
            tracker.upload(run.info.run_id, "report.html", html)
            tracker.log(run.info.run_id, {f"{s.model}/{name}": s.mean[name] for s in standings for name in HEADLINE})
            tracker.end(run.info.run_id)
        with atomic(bench.project.report) as scratch:
            scratch.write_bytes(html)
        ref = board.ref(run.info.run_id)
    scores: list[dict[str, Any]] = [
        {"rank": ref.ranks.get(line.model, ""), "model": line.model, "seeds": line.seeds, "standing": line.status}
        | {label: f"{line.mean[name]:.4g}" for name, label in HEADLINE.items()}
        for line in standings
    ]
    metadata: dict[str, Any] = {
        "verdict": ref.verdict,
        "mlflow": dg.MetadataValue.url(tracker.url(run)),
        "report": dg.MetadataValue.path(bench.project.report),
        "cells": lines(f"{cell}: {status.state}" for cell, status in plan.cells.items()),
        **({"scores": dg.MetadataValue.table([dg.TableRecord(row) for row in scores])} if scores else {}),
    }
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)


def reason_to_wait(bench: Bench, board: LeaderboardRef) -> str:
    """Why the champion stays as it is. One that could not be judged this time does not lose its place."""
    last = latest_winner(bench.project)
    if last and (why := board.undecided.get(last.model)):
        return f"{last.model} could not be judged on the latest data ({why})"
    return "" if board.winner else board.verdict


@dg.asset(group_name="publishing", kinds={"pytorch", "mlflow"}, pool=CPU_POOL, op_tags={QUEUE_TAG: GPU_QUEUE})
def serving_model(
    context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench], leaderboard: LeaderboardRef
) -> dg.MaterializeResult[ServingRef]:
    """The winner's settings and lowest seed, refitted on every row. Its run names the runs that validated it."""
    from pipelines.tracking.tracker import SERVING

    with bench.step(context, "refitting the winner"):
        if reason := reason_to_wait(bench, leaderboard):
            return dg.MaterializeResult(
                value=ServingRef(leaderboard=leaderboard, fit=None, reason=reason), metadata={"none": reason}
            )
        data, validated = leaderboard.data, leaderboard.validated_by
        returns = bench.store.returns(data.train, data.holdout)
        bench.store.put_returns(returns)
        recipe, seed = Recipe.of(validated[0].fields), validated[0].fields["seed"]
        fields, model = recipe.fields(returns.digest, seed), recipe.create(seed)
        name, rows = f"{leaderboard.winner} to {data.holdout.end}", ingest.span(returns)
        tags = bench.links(context) | {"train_digest": returns.digest}
        fit = Fit(bench.tracker, bench.activity, context.log, SERVING, name, fields, tags, data, rows)
        ref, trained = fit.obtain(model, lambda monitor: model.fit(returns, monitor))
        validation = {"validated_by": " ".join(fit.run_id for fit in validated), "leaderboard_run": leaderboard.run_id}
        bench.tracker.log(ref.run_id, tags=validation)
    metadata: dict[str, Any] = {"model": name, "trained now": trained, "mlflow": dg.MetadataValue.url(ref.run_url)}
    metadata |= {f"validated by seed {fit.fields['seed']}": dg.MetadataValue.url(fit.run_url) for fit in validated}
    output = ServingRef(leaderboard=leaderboard, fit=ref)
    return dg.MaterializeResult(value=output, data_version=dg.DataVersion(ref.fit_id), metadata=metadata)


@dg.asset(group_name="publishing", kinds={"mlflow"}, pool=CPU_POOL)
def champion(
    context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench], serving_model: ServingRef
) -> dg.MaterializeResult[ChampionRef]:
    """The serving model, as a version in MLflow's registry. The alias `champion` moves to it, unless it is pinned.

    With no winner, the last champion stays.
    """
    from pipelines.tracking import registry

    board, fit = serving_model.leaderboard, serving_model.fit
    with bench.step(context, "registering the champion"), bench.store.lock("champion"):
        winner = last = latest_winner(bench.project)
        if fit:
            winner = registry.register(bench.tracker, load_model(bench.project, fit), fit, board)
            registry.promote(bench.tracker, winner, last)
        ref = ChampionRef(leaderboard=board.digest, champion=winner, caveat=serving_model.reason)
        alias = bench.tracker.alias()
        bench.store.prune()
    metadata: dict[str, Any] = {
        "latest winner": f"{winner.model}, version {winner.version}" if winner else "none",
        "champion": f"{alias_uri(bench.project)}, version {alias.version}" if alias else "none",
        "pinned": bool(alias and alias.is_pinned(winner)),
        "caveat": ref.caveat or "none",
    }
    version = dg.DataVersion(winner.fit.fit_id if winner else "none")
    return dg.MaterializeResult(value=ref, data_version=version, metadata=metadata)
