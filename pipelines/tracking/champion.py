"""Which version serves. MLflow is imported only for one that is neither the latest winner nor the last pinned."""

from typing import NamedTuple

from pipelines.deployment import deployment_of
from pipelines.project.folder import Project
from pipelines.project.references import Champion


class Served(NamedTuple):
    champion: Champion
    pinned: bool


def served_champion(project: Project) -> Served | None:
    """The version under MLflow's alias."""
    alias = deployment_of(project).champion_alias()
    if not alias:
        return None
    winner = project.records.latest_winner()
    pinned = alias.is_pinned(winner)
    for champion in (winner, project.records.pinned.read()):
        if champion and (champion.version, champion.fit.run_id) == (alias.version, alias.run_id):
            return Served(champion, pinned)

    from pipelines.tracking import registry
    from pipelines.tracking.tracker import Tracker

    champion = registry.champion(Tracker(project), alias.version)
    project.records.pinned.write_if_possible(champion)
    return Served(champion, pinned)
