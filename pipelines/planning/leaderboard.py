"""From the plan's cells to a ranking and a report."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from pipelines.planning.plan import Plan, Status
from pipelines.project.folder import Project
from pipelines.project.references import SECTIONS, DataRef, LeaderboardRef
from pipelines.tracking.fitting import LOSSES
from pipelines.tracking.scores import whole_card
from synth_models.errors import Unavailable
from synth_models.evaluation import report
from synth_models.evaluation.card import Card
from synth_models.evaluation.ranking import Ranking, rank
from synth_models.wording import some

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker


class Leaderboard:
    """Only current cells are scored, so every line rests on the same data."""

    def __init__(self, plan: Plan, data: DataRef, tracker: "Tracker") -> None:
        self.plan, self.data, self.tracker = plan, data, tracker
        self.cards = {cell: self._card(status) for cell, status in plan.cells.items() if status.state == "current"}
        seeds = defaultdict(list)
        for cell, card in self.cards.items():
            seeds[cell.model].append(card)
        self.barred = {
            status.cell.model: "quick run" if status.state == "current" else f"a seed is {status.state}"
            for status in plan.cells.values()
            if status.reason or status.quick  # a seed that was never trained has neither
        }
        self.ranking: Ranking = rank(seeds, self.barred)
        if untrained := [str(c.seed) for c in plan.cells if c.model == self.ranking.winner and c not in self.cards]:
            self.ranking = replace(self.ranking, remark=f"It was judged without its untrained seed {some(untrained)}.")

    def ref(self, run_id: str) -> LeaderboardRef:
        lines, cells = self.ranking.standings, self.plan.cells
        unscored = {cell.model: "not scored" for cell in cells if all(line.model != cell.model for line in lines)}
        winning = [cells[cell].fit for cell in self.cards if cell.model == self.ranking.winner]
        return LeaderboardRef(
            digest=self.plan.digest,
            run_id=run_id,
            verdict=self.ranking.verdict,
            ranks={line.model: f"{line.rank}{'=' * line.tied}" for line in lines if line.rank},
            standings={line.model: line.status for line in lines},
            undecided=unscored | self.barred,
            winner=self.ranking.winner,
            validated_by=[fit for fit in winning if fit],
            data=self.data,
        )

    def html(self) -> str:
        drawn = {cell.model: cell for cell in reversed(self.cards)}.values()  # each model's lowest seed
        cells = [
            report.Cell(
                *cell,
                state=status.state,
                quick=status.quick,
                error=status.reason or None,
                card=self.cards.get(cell),
                losses=self.tracker.series(status.fit.run_id, LOSSES) if status.fit and cell in drawn else {},
                lineage=self._lineage(status),
            )
            for cell, status in self.plan.cells.items()
        ]
        holdout, about = self.plan.store.returns(self.data.holdout), describe_data(self.plan.project, self.data)
        return report.render(self.ranking, cells, data=about, symbols=holdout.symbols, dates=holdout.dates)

    def _card(self, status: Status) -> Card:
        assert status.fit and status.evaluation_id
        if card := whole_card(self.tracker, status.fit.run_id, status.evaluation_id):
            return card
        self.plan.store.forget(SECTIONS[0], status.cell.key)
        raise Unavailable(f"the scores of {status.cell} are missing from MLflow; the next run scores it again")

    def _lineage(self, status: Status) -> dict[str, str]:
        if not status.fit:
            return {}
        code = status.fit.code
        settings = {key: value for key, value in status.fit.fields.items() if key != "train_digest"}
        return {
            "Fit id": status.fit.fit_id,
            "Weights digest": status.fit.weights_digest,
            "Evaluation id": status.evaluation_id or "",
            "MLflow run": status.fit.run_id,
            "Code": f"{code['code.version']} {code.get('code.commit') or code['code.digest']}",
            "Settings": ", ".join(f"{key}={value}" for key, value in settings.items()),
        }


def describe_data(project: Project, data: DataRef) -> dict[str, str]:
    """The data behind a report, as its reader needs it."""
    symbols, origin = project.store.returns(data.holdout).symbols, project.store.origin(data.prices)
    return {
        "Source": some([source["name"] for source in origin["sources"]]),
        "Assets": f"{len(symbols)}: {some(symbols)}",
        "Training": str(data.train),
        "Holdout": str(data.holdout),
        "Train digest": data.train.digest,
        "Holdout digest": data.holdout.digest,
        **({"Warning": data.warning} if data.warning else {}),
    }
