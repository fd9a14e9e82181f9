"""The chain from a file or an MLflow run back to the source files, digests, settings, seed and code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.project.folder import Project
from pipelines.project.references import IDENTITY
from synth_models.errors import SynthError

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Run, Tracker

Chain = dict[str, Any]

RUN_ID = re.compile("[0-9a-f]{32}")
DATA_KEYS = ("digest", "start", "end", "days", "sources")
LONGEST_TABLE, LONGEST_LIST = 200, 100  # characters up to which each stays on one line of an outline


def trace(target: str | Path, project: str | Path | None = None) -> Chain:
    """The lineage of a file from `synth sample`, or of an MLflow run, as `synth lineage --json` prints it.

    Args:
        target: the file, or the 32 hex digits of the id of a fit, a champion's refit or a leaderboard.
        project: the folder of the run's project; by default the one that we are working in. A file needs none.
    """
    from synth_models.scenarios.writer import FORMAT, read_lineage

    if Path(target).is_file():
        return read_lineage(Path(target))
    run_id = str(target).strip().lower()
    if not RUN_ID.fullmatch(run_id):
        raise SynthError(
            f"{target} is neither a file nor an MLflow run's id of 32 hex digits: see `synth status --json`"
        )
    from pipelines.tracking.tracker import Tracker

    tracker = Tracker(Project.open(project))
    return {"format": FORMAT} | _trace_run(tracker, tracker.run(run_id))


def describe_fit(fit_id: str, weights_digest: str | None, fields: Mapping[str, Any]) -> Chain:
    settings = {key: fields[key] for key in sorted(fields) if key not in IDENTITY}
    identity = {key: fields.get(key) for key in IDENTITY}
    return {"fit_id": fit_id, "weights_digest": weights_digest} | identity | {"settings": settings}


def describe_code(tags: Mapping[str, str]) -> Chain:
    def under(prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): tags[key] for key in sorted(tags) if key.startswith(prefix)}

    return {"code": under("code."), "libraries": under("library.")}


def _trace_run(tracker: "Tracker", run: "Run") -> Chain:
    """A run, its data, and the runs that it rests on. A leaderboard's fits come without their data, which are its."""
    run_id, tags = run.info.run_id, run.data.tags
    chain = _describe_run(run)
    names = {"data/train.json", *tracker.artifacts(run_id, "data")}
    files = {Path(name).stem: tracker.read_json(run_id, name) for name in names}
    chain["data"] = {
        rows: {key: files[rows][key] for key in DATA_KEYS} for rows in ("train", "holdout") if rows in files
    }
    chain["dagster_run"] = tags.get("dagster.run_url")
    if validating := _readable(tracker, tags.get("validated_by", "").split()):
        chain["validated_by"] = {other.info.run_name: _trace_run(tracker, other) for other in validating}
    if ranked := _readable(tracker, list(files.get("fits", {}).values())):
        chain["fits"] = {other.info.run_name: _describe_run(other) for other in ranked}
    return chain


def _readable(tracker: "Tracker", run_ids: list[str]) -> list["Run"]:
    return [tracker.run(run_id) for run_id in run_ids if tracker.has_run(run_id)]


def _describe_run(run: "Run") -> Chain:
    from pipelines.tracking.manifests import fit_fields

    tags = run.data.tags
    if "leaderboard" in tags:
        kind = "leaderboard"
    elif "fit_id" in tags:
        kind = "fit" if "cell" in tags else "serving fit"
    else:
        raise SynthError(f"MLflow run {run.info.run_id} was not made by synthmarket")
    status = run.info.status.lower()
    if run.info.lifecycle_stage == "deleted":
        status += ", deleted"
    chain: Chain = {"run_id": run.info.run_id, "name": run.info.run_name, "kind": kind, "status": status}
    chain |= {key: tags[key] for key in ("verdict", "evaluation_id", "leaderboard_run") if key in tags}
    if "fit_id" in tags:
        chain |= describe_fit(tags["fit_id"], tags.get("weights_digest"), fit_fields(run))
    return chain | describe_code(tags)


def outline(chain: Chain, indent: str = "") -> Iterator[str]:
    """A lineage as lines of text.

    >>> list(outline({"model": {"seed": 1, "settings": {"window": 24, "steps": 9}}, "caveats": []}))
    ['model:', '  seed: 1', '  settings: window=24, steps=9']
    """
    for key, value in chain.items():
        if value is None or value in ([], {}):
            continue
        label = f"{indent}{key}:"
        items = value if isinstance(value, list) else [value]
        line = f"{label} {', '.join(map(_inline, items))}"
        if _is_nested(value):
            yield label
            yield from outline(value, indent + "  ")
        elif len(items) == 1 or len(line) <= LONGEST_LIST:
            yield line
        else:
            yield label
            yield from (f"{indent}  - {_inline(item)}" for item in items)


def _is_nested(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return len(_inline(value)) > LONGEST_TABLE or any(isinstance(part, dict | list) for part in value.values())


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={part}" for key, part in value.items() if part is not None)
    return str(value)
