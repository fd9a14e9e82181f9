"""The leaderboard, and the champion that follows from it."""

import json
from typing import Any

import dagster as dg

from pipelines.assets.metadata import CPU_POOL, lines
from pipelines.assets.resources import Previous, Run, RunResources
from pipelines.cluster.services import GPU_QUEUE, QUEUE_TAG
from pipelines.deployment.mlflow_terms import Experiment, alias_uri
from pipelines.planning import ingest
from pipelines.planning.leaderboard import Leaderboard
from pipelines.planning.plan import Plan
from pipelines.project.references import Champion, ChampionRef, LeaderboardRef, Recipe, ServingRef
from pipelines.project.tasks import SECTIONS
from synth_models.errors import Unavailable
from synth_models.evaluation.card import HEADLINE
from synth_models.files import atomic


@dg.asset(group_name="publishing", kinds={"mlflow"}, deps=SECTIONS, pool=CPU_POOL)
def leaderboard(context: dg.AssetExecutionContext, run: Run) -> dg.MaterializeResult[LeaderboardRef]:
    """Means over seeds, ranked by out-of-time FZ0 among the models that pass every gate, and the HTML report."""
    plan = Plan(run.project)
    with run.step(context, "ranking"):
        if not plan.data:
            raise Unavailable("materialize log_returns first")
        board = Leaderboard(plan, plan.data, run.tracker)
        html = board.html().encode()
        run_id = _log_leaderboard(run, board, html, run.links(context))
        with atomic(run.project.report) as scratch:
            scratch.write_bytes(html)
        ref = board.ref(run_id)
    metadata: dict[str, Any] = {
        "verdict": ref.verdict,
        "mlflow": dg.MetadataValue.url(run.tracker.url(run.tracker.run(run_id))),
        "report": dg.MetadataValue.path(run.project.report),
        "cells": lines(f"{cell}: {status.state}" for cell, status in plan.cells.items()),
    }
    if board.ranking.standings:
        metadata["scores"] = _score_table(board, ref)
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)


def _log_leaderboard(run: RunResources, board: Leaderboard, html: bytes, links: dict[str, str]) -> str:
    """Gives the id of its MLflow run. A leaderboard that was made before keeps its run."""
    tracker, plan, data = run.tracker, board.plan, board.data
    tags = links | {"leaderboard": plan.digest, "verdict": board.ranking.verdict}
    tags |= {"train_digest": data.train.digest, "holdout_digest": data.holdout.digest}
    fits = {cell.key: status.fit.run_id for cell, status in plan.cells.items() if status.fit and cell in board.cards}
    means = {f"{line.model}/{name}": line.mean[name] for line in board.ranking.standings for name in HEADLINE}
    with run.store.lock("leaderboard"):
        known = next(iter(tracker.find(Experiment.LEADERBOARDS, "leaderboard", plan.digest)), None)
        run_id = tracker.start(Experiment.LEADERBOARDS, f"leaderboard to {data.holdout.end}", tags, known).info.run_id
        tracker.log_dataset(run_id, "train", data.train, data.prices)
        tracker.log_dataset(run_id, "holdout", data.holdout, data.prices)
        tracker.upload(run_id, "data/fits.json", json.dumps(fits, indent=2).encode())
        tracker.upload(run_id, "report.html", html)
        tracker.log(run_id, means)
        tracker.end(run_id)
    return run_id


def _score_table(board: Leaderboard, ref: LeaderboardRef) -> dg.MetadataValue:
    rows = []
    for line in board.ranking.standings:
        row: dict[str, Any] = {"rank": ref.ranks.get(line.model, ""), "model": line.model, "seeds": line.seeds}
        row["standing"] = line.status
        row |= {label: f"{line.mean[name]:.4g}" for name, label in HEADLINE.items()}
        rows.append(dg.TableRecord(row))
    return dg.MetadataValue.table(rows)


@dg.asset(group_name="publishing", kinds={"pytorch", "mlflow"}, pool=CPU_POOL, op_tags={QUEUE_TAG: GPU_QUEUE})
def serving_model(
    context: dg.AssetExecutionContext, run: Run, previous: Previous, leaderboard: LeaderboardRef
) -> dg.MaterializeResult[ServingRef]:
    """The winner's settings and lowest seed, refitted on every row. Its run names the runs that validated it."""
    from pipelines.tracking.fitting import Fit

    with run.step(context, "refitting the winner"):
        if reason := _reason_to_keep(previous.winner(), leaderboard):
            unchanged = ServingRef(leaderboard=leaderboard, fit=None, reason=reason)
            return dg.MaterializeResult(value=unchanged, metadata={"none": reason})
        data, validated = leaderboard.data, leaderboard.validated_by
        returns = run.store.returns(data.train, data.holdout)
        run.store.put_returns(returns)
        recipe, seed = Recipe.of(validated[0].fields), validated[0].seed
        model = recipe.create(seed)
        name = f"{leaderboard.winner} to {data.holdout.end}"
        fit, trained_now = Fit(
            tracker=run.tracker,
            activity=run.activity,
            log=context.log,
            experiment=Experiment.SERVING,
            name=name,
            tags=run.links(context) | {"train_digest": returns.digest},
            fields=recipe.fields(returns.digest, seed),
            data=data,
            rows=ingest.span(returns),
            model=model,
            train=lambda monitor: model.fit(returns, monitor),
        ).obtain()
        validating_runs = " ".join(each.run_id for each in validated)
        run.tracker.log(fit.run_id, tags={"validated_by": validating_runs, "leaderboard_run": leaderboard.run_id})
    metadata: dict[str, Any] = {"model": name, "trained now": trained_now, "mlflow": dg.MetadataValue.url(fit.run_url)}
    metadata |= {f"validated by seed {each.seed}": dg.MetadataValue.url(each.run_url) for each in validated}
    ref = ServingRef(leaderboard=leaderboard, fit=fit)
    return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(fit.fit_id), metadata=metadata)


def _reason_to_keep(last: Champion | None, board: LeaderboardRef) -> str:
    """Why the last winner stays, if it does. One that could not be judged this time does not lose its place."""
    if last and last.model in board.undecided:
        return f"{last.model} could not be judged on the latest data ({board.undecided[last.model]})"
    return "" if board.winner else board.verdict


@dg.asset(group_name="publishing", kinds={"mlflow"}, pool=CPU_POOL)
def champion(
    context: dg.AssetExecutionContext, run: Run, previous: Previous, serving_model: ServingRef
) -> dg.MaterializeResult[ChampionRef]:
    """The serving model, as a version in MLflow's registry. The alias `champion` moves to it, unless it is pinned.

    With no winner, the last champion stays.
    """
    from pipelines.tracking import registry

    board, fit = serving_model.leaderboard, serving_model.fit
    with run.step(context, "registering the champion"), run.store.lock("champion"):
        winner = last = previous.winner()
        if fit and board.winner:
            winner = registry.register(run.tracker, board.winner, fit, board.validated_by, board.run_id)
            registry.promote(run.tracker, winner, last)
        elif last and not run.tracker.deployment.champion_alias():
            winner = registry.restore(run.tracker, last)
        ref = ChampionRef(leaderboard=board.digest, champion=winner, caveat=serving_model.reason)
        alias = run.tracker.deployment.champion_alias()
        run.store.prune()
    metadata: dict[str, Any] = {
        "latest winner": f"{winner.model}, version {winner.version}" if winner else "none",
        "champion": f"{alias_uri(run.project)}, version {alias.version}" if alias else "none",
        "pinned": bool(alias and alias.is_pinned(winner)),
        "caveat": ref.caveat or "none",
    }
    version = dg.DataVersion(winner.fit.fit_id if winner else "none")
    return dg.MaterializeResult(value=ref, data_version=version, metadata=metadata)
