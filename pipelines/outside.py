"""Scenarios that were made elsewhere, put through the project's scorecard."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelines.planning.caveats import price_caveats
from pipelines.planning.ingest import read_source
from pipelines.planning.leaderboard import describe_data
from pipelines.project.folder import Project
from pipelines.project.provenance import code_label, versions
from pipelines.project.references import DataRef
from synth_models.digests import sha256
from synth_models.errors import SynthError
from synth_models.evaluation import report, scorecard
from synth_models.evaluation.card import Card
from synth_models.files import atomic
from synth_models.scenarios.reader import read_scenarios
from synth_models.scenarios.writer import read_lineage

PERCENT_RATIO = 30  # times the size of real moves, beyond which the unit is in doubt
STANDARD_NOTE = "Coverage is held to the unconditional standard, which is milder than that of the project's models."


@dataclass(frozen=True)
class Evaluation:
    card: Card
    shape: tuple[int, ...]  # paths, horizon, assets
    symbols: tuple[str, ...]
    data: DataRef
    notes: list[str]
    report: Path


def evaluate(
    file: str | Path,
    project: str | Path | None = None,
    *,
    values: str | None = None,
    symbols: Sequence[str] | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    networks: bool = False,
) -> Evaluation:
    """Score a file of scenarios against the project's training and holdout rows, and write the HTML report.

    Args:
        file: a long or wide table, as Parquet or CSV, or a .npy array [paths, horizon, assets].
        project: its folder; by default the one that we are working in. It needs no trained model.
        values: "log_return", "simple_return" or "price", if the file does not say what its numbers are.
        symbols: an array's assets in order; by default the project's.
        out: the report's .html file; by default reports/FILE.html.
        seed: of the scorecard's resampling.
        networks: add the slow recurrent scores, PCA and t-SNE.
    """
    file, home = Path(file), Project.open(project)
    if not file.is_file():
        raise SynthError(f"{file} is not a file")
    out = Path(out or home.report.with_name(f"{file.name}.html"))
    if out.suffix.lower() not in (".html", ".htm"):
        raise SynthError(f"the report goes to a file whose name ends in .html, not to {out}")
    recorded = home.records.data.read()
    data = recorded or _store_unrecorded(home)
    train, holdout = home.store.returns(data.train), home.store.returns(data.holdout)
    found = read_scenarios(file, train.symbols, values, symbols)
    train, holdout = train.select(found.symbols), holdout.select(found.symbols)
    card = scorecard.evaluate(found.paths, train, holdout, seed=seed, networks=networks)

    notes = price_caveats(home, data) if recorded else []
    notes += found.notes + _lineage_notes(file, data)
    ratio = card.metrics["move_ratio"]
    if ratio > PERCENT_RATIO:
        notes.append(f"The moves are {ratio:,.0f} times the real ones. If they are in percent, divide them by 100.")
    notes.append(STANDARD_NOTE)

    paths, days, _ = found.paths.shape
    about = describe_data(home, data) | {"Scenarios": f"{paths:,} paths of {days:,} days", "Notes": " ".join(notes)}
    lineage = {"File": file.name, "SHA-256": sha256(file), "Seed": str(seed), "Code": code_label(versions())}
    with atomic(out) as scratch:
        scratch.write_text(report.render_card(card, file.name, about, found.symbols, holdout.dates, lineage), "utf-8")
    return Evaluation(card, found.paths.shape, found.symbols, data, notes, out)


def _store_unrecorded(project: Project) -> DataRef:
    """The rows of a project that has not run yet. They go into the store, but not on record."""
    prices, rows = read_source(project)
    project.store.put_returns(rows.train)
    project.store.put_returns(rows.holdout)
    return rows.ref.model_copy(update={"prices": project.store.put_prices(prices)})


def _lineage_notes(file: Path, data: DataRef) -> list[str]:
    """What the lineage of a file from `synth sample` says of its scores."""
    try:
        lineage = read_lineage(file)
    except SynthError:  # other files have none
        return []
    notes = []
    trained_to = lineage["model"]["data"]["train"]["end"]
    if trained_to >= str(data.holdout.start):
        notes.append(f"IN SAMPLE: the model was trained on days up to {trained_to}, so it has seen the holdout.")
    if lineage["start"]["conditional"]:
        notes.append(
            f"These paths all continue from {lineage['start']['day']}, but are scored as a law of any day: "
            "a calm or a stormy start can fail gates that the model passes."
        )
    return notes
