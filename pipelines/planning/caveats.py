"""What users are told when the prices or the champion that serve are not the latest."""

from datetime import date
from typing import NamedTuple

from pipelines.planning.ingest import preview
from pipelines.planning.plan import Plan
from pipelines.project.errors import is_final
from pipelines.project.folder import Project
from pipelines.project.references import DataRef, Failure
from pipelines.project.tasks import INGEST
from pipelines.tracking.champion import Served
from synth_models.errors import SynthError
from synth_models.wording import count


class LatestPrices(NamedTuple):
    data: DataRef | None  # what ingestion would record now; if it fails, what is on record
    refusal: str  # why it fails, and how old the close is that stands


def latest_prices(project: Project) -> LatestPrices:
    plan = Plan(project)
    failure = plan.failure(INGEST)
    if not failure:
        try:
            return LatestPrices(preview(project), "")
        except SynthError as error:
            failure = Failure(inputs="", message=str(error), final=is_final(error))
    words = "The latest prices were refused" if failure.final else "The latest prices could not be read"
    if plan.data:
        close = plan.data.holdout.end
        age = count((date.today() - close).days, "day")
        words += f", so the last good ones stand, whose close of {close} is {age} old"
    return LatestPrices(plan.data, f"{words}: {failure.message}")


def price_caveats(project: Project, data: DataRef) -> list[str]:
    """A caveat if the source no longer gives these returns."""
    latest = latest_prices(project)
    if latest.refusal:
        return [latest.refusal]
    if latest.data and latest.data.has_rows_of(data):
        return []
    return [f"The prices or their settings have changed since those to {data.holdout.end} were read: `synth run`."]


def champion_caveats(plan: Plan, served: Served) -> list[str]:
    """A caveat if the version that serves is not the winner of the latest leaderboard."""
    winner, version = plan.records.latest_winner(), served.champion.version
    if served.pinned and winner and winner.version != version:
        return [
            f"Version {version} is pinned, and the latest winner is version {winner.version} ({winner.model}): "
            "`synth champion --unpin` serves that."
        ]
    if plan.champion_caveat:
        return [f"The latest leaderboard did not confirm this champion: {plan.champion_caveat}"]
    return []
