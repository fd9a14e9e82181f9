"""Dagster's partitions, kept in step with the grid."""

import json
from collections.abc import Sequence

import dagster as dg

from pipelines.planning import grid
from pipelines.project.folder import Project
from pipelines.project.tasks import Cell, parse_seed
from synth_models.errors import SynthError

by_model = dg.DynamicPartitionsDefinition(name="model")
by_seed = dg.DynamicPartitionsDefinition(name="seed")
by_cell = dg.MultiPartitionsDefinition({"model": by_model, "seed": by_seed})

SYNCED = "synth/seeds"  # a cursor: the seeds as the last call left them, which tells what was edited in the UI


def sync(instance: dg.DagsterInstance, project: Project) -> list[str]:
    """Seeds that were added or deleted in the UI join or leave the grid; then the partitions follow the grid.

    Returns a complaint for each key that was typed in and is not a seed.
    """
    complaints = []
    with project.store.lock("partitions"):
        cursors = instance.daemon_cursor_storage
        synced = set(json.loads(cursors.get_cursor_values({SYNCED}).get(SYNCED, "[]")))
        present = instance.get_dynamic_partitions("seed")
        added = set(present) - synced - set(_seeds(project))
        deleted = synced - set(present)
        for key in added:
            try:
                grid.add_cells(project, [Cell(model, parse_seed(key)) for model in grid.grid_models(project)])
            except SynthError as error:
                complaints.append(f"dropped a partition: {error}")
        grid.drop_cells(project, [cell for cell in project.records.added_cells() if str(cell.seed) in deleted])

        seeds = _seeds(project)
        _replace(instance, "model", instance.get_dynamic_partitions("model"), grid.model_names(project))
        _replace(instance, "seed", present, seeds)
        if set(seeds) != synced:
            cursors.set_cursor_values({SYNCED: json.dumps(seeds)})
    return complaints


def _seeds(project: Project) -> list[str]:
    return [str(seed) for seed in sorted({cell.seed for cell in grid.grid(project)})]


def _replace(instance: dg.DagsterInstance, name: str, present: Sequence[str], wanted: list[str]) -> None:
    """`present` is as it was read, so that a key typed in since then waits for the next call."""
    if new := [key for key in wanted if key not in present]:
        instance.add_dynamic_partitions(name, new)
    for key in set(present) - set(wanted):
        instance.delete_dynamic_partition(name, key)
