"""The chain from a file or an MLflow run back to the source files, digests, settings, seed and code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.planning.grid import IDENTITY
from pipelines.project.folder import Project
from synth_models.errors import SynthError

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker

Chain = dict[str, Any]


def trace(target: str | Path, project: str | Path | None = None) -> Chain:
    """The lineage of a file from `synth sample`, which needs no project, or of one of the project's MLflow runs."""
    from synth_models.scenarios.writer import FORMAT, read_lineage

    if Path(target).is_file():
        return read_lineage(Path(target))
    if not re.fullmatch("[0-9a-f]{32}", run_id := str(target).strip().lower()):
        raise SynthError(
            f"{target} is neither a file nor an MLflow run's id of 32 hex digits: see `synth status --json`"
        )
    from pipelines.tracking.tracker import Tracker

    return {"format": FORMAT} | _of_run(Tracker(Project.open(project)), run_id)


def outline(chain: Chain, indent: str = "") -> Iterator[str]:
    """A lineage as lines of text.

    >>> list(outline({"model": {"seed": 1, "settings": {"window": 24, "steps": 9}}, "caveats": []}))
    ['model:', '  seed: 1', '  settings: window=24, steps=9']
    """
    for key, value in chain.items():
        label, parts = f"{indent}{key}:", value if isinstance(value, list) else [value]
        if value is None or value in ([], {}):
            continue
        if isinstance(value, dict) and (
            len(_inline(value)) > 200 or any(isinstance(v, dict | list) for v in value.values())
        ):
            yield label
            yield from outline(value, indent + "  ")
        elif len(line := f"{label} {', '.join(map(_inline, parts))}") <= 100 or len(parts) == 1:
            yield line
        else:
            yield label
            yield from (f"{indent}  - {_inline(part)}" for part in parts)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={part}" for key, part in value.items() if part is not None)
    return str(value)


def _of_run(tracker: "Tracker", run_id: str, whole: bool = True) -> Chain:
    """A fit, a serving refit or a leaderboard. The runs that it rests on follow, without their data, which are its."""
    from pipelines.tracking.manifests import fit_fields

    run = tracker.run(run_id)
    tags = run.data.tags
    if "fit_id" not in tags and "leaderboard" not in tags:
        raise SynthError(f"MLflow run {run_id} was not made by synthmarket")
    kind = "leaderboard" if "leaderboard" in tags else "fit" if "cell" in tags else "serving fit"
    status = run.info.status.lower() + ", deleted" * (run.info.lifecycle_stage == "deleted")
    chain: Chain = {"run_id": run_id, "name": run.info.run_name, "kind": kind, "status": status}
    chain |= {key: tags[key] for key in ("verdict", "evaluation_id", "leaderboard_run") if key in tags}
    if "fit_id" in tags:
        chain |= describe_fit(tags["fit_id"], tags.get("weights_digest"), fit_fields(run))
    chain |= describe_code(tags)
    if not whole:
        return chain
    names = {"data/train.json", *tracker.artifacts(run_id, "data")}
    data = {Path(name).stem: tracker.read_json(run_id, name) for name in names}
    ranked = data.pop("fits", {})
    shown = ("digest", "start", "end", "days", "sources")
    chain["data"] = {name: {key: data[name][key] for key in shown} for name in ("train", "holdout") if name in data}
    chain["dagster_run"] = tags.get("dagster.run_url")
    for key, runs in (("validated_by", tags.get("validated_by", "").split()), ("fits", ranked.values())):
        if links := [_of_run(tracker, other, whole=key == "validated_by") for other in filter(tracker.has_run, runs)]:
            chain[key] = {link["name"]: link for link in links}
    return chain


def describe_fit(fit_id: str, weights_digest: str | None, fields: Mapping[str, Any]) -> Chain:
    settings = {key: fields[key] for key in sorted(fields) if key not in IDENTITY}
    identity = {key: fields.get(key) for key in IDENTITY}
    return {"fit_id": fit_id, "weights_digest": weights_digest} | identity | {"settings": settings}


def describe_code(tags: Mapping[str, str]) -> Chain:
    def under(prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): tags[key] for key in sorted(tags) if key.startswith(prefix)}

    return {"code": under("code."), "libraries": under("library.")}
