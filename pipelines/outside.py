"""Scenarios that were made elsewhere, put through the project's scorecard."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipelines.market import serving
from pipelines.planning import ingest
from pipelines.planning.leaderboard import describe_data
from pipelines.project.folder import Project
from pipelines.project.provenance import versions
from pipelines.project.references import DataRef, PricesRef
from synth_models.data.panel import log_returns
from synth_models.data.sources import load_prices
from synth_models.errors import SynthError
from synth_models.evaluation import report, scorecard
from synth_models.evaluation.card import Card
from synth_models.files import atomic
from synth_models.scenarios.reader import read_scenarios
from synth_models.scenarios.writer import read_lineage, sha256

PERCENT = 30  # times the size of real moves, beyond which the unit is in doubt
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
    """Score a file of scenarios against the project's training and holdout rows, and write the HTML report."""
    file, home = Path(file), Project.open(project)
    if not file.is_file():
        raise SynthError(f"{file} is not a file")
    out = Path(out or home.report.with_name(f"{file.name}.html"))
    if out.suffix.lower() not in (".html", ".htm"):
        raise SynthError(f"the report goes to a file whose name ends in .html, not to {out}")
    data = home.store.read(DataRef, "log_returns")
    data, notes = (data, serving.unread_prices(home, data)) if data else (_read_prices(home), [])
    train, holdout = home.store.returns(data.train), home.store.returns(data.holdout)
    found = read_scenarios(file, train.symbols, values, symbols)
    notes += found.notes + _own_notes(file, data)
    train, holdout = (serving.columns(rows, found.symbols) for rows in (train, holdout))
    card = scorecard.evaluate(found.paths, train, holdout, seed=seed, networks=networks)
    if (size := card.metrics["move_ratio"]) > PERCENT:
        notes.append(f"The moves are {size:,.0f} times the real ones. If they are in percent, divide them by 100.")
    notes.append(STANDARD_NOTE)
    code = versions()
    lineage = {"File": file.name, "SHA-256": sha256(file), "Seed": str(seed)}
    lineage["Code"] = f"{code['code.version']} {code.get('code.commit') or code['code.digest']}"
    described = describe_data(home, data) | {"Scenarios": "{:,} paths of {:,} days".format(*found.paths.shape)}
    described |= {"Notes": " ".join(notes)} if notes else {}
    with atomic(out) as scratch:
        page = report.render_card(card, file.name, described, found.symbols, holdout.dates, lineage)
        scratch.write_text(page, "utf-8")
    return Evaluation(card, found.paths.shape, found.symbols, data, notes, out)


def _read_prices(project: Project) -> DataRef:
    """The rows of a project that has not run yet. They go into the store, but not on record."""
    prices = load_prices(project.config.data, project.root)
    train, holdout = ingest.split_returns(project, log_returns(prices.table, project.config.data)[0])
    for rows in (train, holdout):
        project.store.put_returns(rows)
    stored = PricesRef(digest=project.store.put_prices(prices), fingerprint="")
    return ingest.describe(project, stored, prices.table, train, holdout)


def _own_notes(file: Path, data: DataRef) -> list[str]:
    """What the lineage of a file from `synth sample` says of its scores."""
    notes = []
    with suppress(SynthError):  # other files have none
        lineage = read_lineage(file)
        if (last := lineage["model"]["data"]["train"]["end"]) >= str(data.holdout.start):
            notes.append(f"IN SAMPLE: the model was trained on days up to {last}, so it has seen the holdout.")
        if lineage["start"]["conditional"]:
            notes.append(
                f"These paths all continue from {lineage['start']['day']}, but are scored as a law of any day: "
                "a calm or a stormy start can fail gates that the model passes."
            )
    return notes
