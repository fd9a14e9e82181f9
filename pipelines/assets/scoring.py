"""The scorecard's sections. Each takes its data from the model's manifest, never from the latest prices."""

from collections.abc import Iterable, Iterator

import dagster as dg
import numpy as np

from pipelines.assets.metadata import CPU_POOL, lines, picture
from pipelines.assets.partitions import by_cell
from pipelines.assets.resources import Bench
from pipelines.project.references import PathsRef, ScoresRef
from pipelines.tracking import scores
from pipelines.tracking.weights import load_model
from synth_models.evaluation.card import GATES, HEADLINE, Card
from synth_models.models.stepwise import Stepwise

# section: (its description, its picture in Dagster)
SHOWN = {
    "fidelity": ("Whether the paths look like the training period, against the noise in real data.", "fan"),
    "utility": ("Whether forecasters trained on the paths do well on the holdout.", "tstr"),
    "privacy": ("Whether the paths copy the training days. No score here is a guarantee.", "nearness"),
    "risk": ("VaR and ES, walked through the holdout without refitting.", "breaches"),
    "notebook_suite": ("The TimeGAN literature's recurrent scores, with PCA and t-SNE.", "tsne"),
}


def score(bench: Bench, section: str, ref: PathsRef) -> Card:
    from synth_models.evaluation import scorecard

    fit, seed = ref.fit, ref.fit.fields["seed"]
    paths = bench.store.get("paths", ref.digest)["paths"]
    train, holdout = (bench.store.returns(span).values for span in (fit.data.train, fit.data.holdout))
    match section:
        case "fidelity":
            return scorecard.fidelity(paths, train, seed=seed)
        case "utility":
            return scorecard.utility(paths, train, holdout, seed=seed)
        case "privacy":
            return scorecard.privacy(paths, train, holdout, seed=seed)
        case "notebook_suite":
            return scorecard.notebook(paths, train, holdout, seed=seed, quick=fit.quick)
    model = load_model(bench.project, fit)

    # Any cell may become the champion and serve today's risk, so one that cannot condition gets no wider limits.
    if not isinstance(model, Stepwise):
        return scorecard.risk(paths, train, holdout, standard="conditional", seed=seed)

    def forecast(origins: Iterable[int], draws: int, horizon: int) -> Iterator[np.ndarray]:
        return model.forecast(np.vstack([train, holdout]), (len(train) + i for i in origins), draws, horizon, seed)

    return scorecard.risk(paths, train, holdout, forecast=forecast, seed=seed)


def section_asset(section: str) -> dg.AssetsDefinition:
    description, shown = SHOWN[section]

    @dg.asset(name=section, description=description, group_name="scoring", partitions_def=by_cell, pool=CPU_POOL)
    def asset(
        context: dg.AssetExecutionContext, bench: dg.ResourceParam[Bench], synthetic_paths: PathsRef
    ) -> dg.MaterializeResult[ScoresRef]:
        from synth_models.evaluation.report.figures import card_figures

        tracker, fit, evaluation_id = bench.tracker, synthetic_paths.fit, synthetic_paths.evaluation_id
        with bench.step(context, section.replace("_", " ")):
            if scores.make_latest(tracker, fit.run_id, evaluation_id):
                tracker.log_dataset(fit.run_id, "holdout", fit.data.holdout, fit.data.prices)
                tracker.log(fit.run_id, tags={"holdout_digest": fit.data.holdout.digest})
            if not (card := scores.recorded_card(tracker, fit.run_id, evaluation_id, section)):
                card = score(bench, section, synthetic_paths)
                with tracker.uploading(fit.run_id, scores.card_name(evaluation_id, section)) as path:
                    card.save(path)
            tracker.log(fit.run_id, card.metrics | {f"gate/{name}": float(ok) for name, ok in card.gates.items()})
            figures = card_figures(card)
            for name, png in figures.items():
                tracker.upload(fit.run_id, f"figures/{name}.png", png)
        headline = [name for name in card.metrics if name in HEADLINE] or list(card.metrics)
        metadata = {
            "mlflow": dg.MetadataValue.url(fit.run_url),
            "budget": fit.fields["budget"],
            **{name: card.metrics[name] for name in headline if np.isfinite(card.metrics[name])},
            "failed gates": lines(f"{GATES[gate]}: {reason}" for gate, reason in card.reasons.items()),
            **({"figure": picture(figures[shown])} if shown in figures else {}),
        }
        ref = ScoresRef(evaluation_id=evaluation_id, run_id=fit.run_id, metrics=card.metrics, gates=card.gates)
        return dg.MaterializeResult(value=ref, data_version=dg.DataVersion(evaluation_id), metadata=metadata)

    return asset


sections = [section_asset(section) for section in SHOWN]
