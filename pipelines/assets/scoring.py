"""The scorecard's sections. Each takes its data from the model's manifest, never from the latest prices."""

import math
from typing import Any, NamedTuple

import dagster as dg

from pipelines.assets.metadata import CPU_POOL, lines, picture
from pipelines.assets.partitions import by_cell
from pipelines.assets.resources import Run, RunResources
from pipelines.project.references import PathsRef, ScoresRef
from pipelines.project.tasks import SECTIONS
from pipelines.tracking import scores
from pipelines.tracking.weights import load_model
from synth_models.evaluation.card import GATES, HEADLINE, Card
from synth_models.evaluation.report.figures import card_figures


class Page(NamedTuple):
    """How a section shows in Dagster."""

    description: str
    figure: str


PAGES = {
    "fidelity": Page("Whether the paths look like the training period, against the noise in real data.", "fan"),
    "utility": Page("Whether forecasters trained on the paths do well on the holdout.", "tstr"),
    "privacy": Page("Whether the paths copy the training days. No score here is a guarantee.", "nearness"),
    "risk": Page("VaR and ES, walked through the holdout without refitting.", "breaches"),
    "notebook_suite": Page("The TimeGAN literature's recurrent scores, with PCA and t-SNE.", "tsne"),
}


def score(run: RunResources, section: str, ref: PathsRef) -> Card:
    from synth_models.evaluation import scorecard

    fit = ref.fit
    paths = run.store.paths(ref)
    train = run.store.returns(fit.data.train).values
    holdout = run.store.returns(fit.data.holdout).values
    match section:
        case "fidelity":
            return scorecard.fidelity(paths, train, seed=fit.seed)
        case "utility":
            return scorecard.utility(paths, train, holdout, seed=fit.seed)
        case "privacy":
            return scorecard.privacy(paths, train, holdout, seed=fit.seed)
        case "risk":
            return scorecard.risk(paths, train, holdout, model=load_model(run.project, fit), seed=fit.seed)
        case _:
            return scorecard.notebook(paths, train, holdout, seed=fit.seed, quick=fit.quick)


def section_asset(section: str) -> dg.AssetsDefinition:
    page = PAGES[section]

    @dg.asset(name=section, description=page.description, group_name="scoring", partitions_def=by_cell, pool=CPU_POOL)
    def asset(
        context: dg.AssetExecutionContext, run: Run, synthetic_paths: PathsRef
    ) -> dg.MaterializeResult[ScoresRef]:
        fit, evaluation_id = synthetic_paths.fit, synthetic_paths.evaluation_id
        with run.step(context, section.replace("_", " ")):
            scores.make_latest(run.tracker, fit, evaluation_id)
            card = scores.recorded_card(run.tracker, fit.run_id, evaluation_id, section)
            if not card:
                card = score(run, section, synthetic_paths)
                scores.save_card(run.tracker, fit.run_id, evaluation_id, section, card)
            figures = card_figures(card)
            scores.log_card(run.tracker, fit.run_id, card, figures)

        headline = [name for name in card.metrics if name in HEADLINE] or list(card.metrics)
        metadata: dict[str, Any] = {"mlflow": dg.MetadataValue.url(fit.run_url), "budget": fit.fields["budget"]}
        metadata |= {name: card.metrics[name] for name in headline if math.isfinite(card.metrics[name])}
        metadata["failed gates"] = lines(f"{GATES[gate]}: {reason}" for gate, reason in card.reasons.items())
        if page.figure in figures:
            metadata["figure"] = picture(figures[page.figure])
        ref = ScoresRef(evaluation_id=evaluation_id, run_id=fit.run_id, metrics=card.metrics, gates=card.gates)
        return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(evaluation_id), metadata=metadata)

    return asset


sections = [section_asset(section) for section in SECTIONS]
