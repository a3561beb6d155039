"""Whether a folder of results is this experiment's to replace.

The manifest's `origin` says where the experiment and its datasets.toml lie, as seen from --out,
so it survives edits, and a move or a clone of the project. Format 1 has no origin.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harness.config.experiment import SHIPPED, shipped_experiments
from harness.config.plan import Plan, Request, make_plan
from harness.errors import ConfigError
from harness.identity import digest
from harness.records.manifest import DatasetRecord, Manifest
from harness.records.provenance import describe_differences, describe_entry
from harness.runner.workspace import Workspace

IS_SHIPPED, FROM_PYTHON, ELSEWHERE = "<shipped>", "<Python>", "<elsewhere>"


def claim(
    plan: Plan, workspace: Workspace, earlier: Manifest | None, loaded: Mapping[str, DatasetRecord]
) -> dict[str, str]:
    """The origin to record. Raises ConfigError if the results are another experiment's."""
    ours = _origin(plan, workspace.out)
    if earlier is None:
        return ours
    theirs = earlier.origin or _likeliest_origin(plan, workspace, earlier)
    places = [(ours.get(key), theirs.get(key)) for key in ("experiment", "datasets")]
    others = [then for now, then in places if now and then and now != then]
    if theirs and not others:
        return ours

    same_data = {
        name: record.sha256 == loaded[name].sha256
        for name, record in earlier.datasets.items()
        if name in loaded
    }
    present = [place for place in others if _may_exist(place, workspace.out)]
    if ours["sha256"] == theirs.get("sha256") and all(same_data.values()):
        # A copy changes nothing, but does not take the folder from an owner that is in sight.
        return theirs if any(not place.startswith(ELSEWHERE) for place in present) else ours
    keeps_methods = not others or all(
        each.cell.method in plan.methods(each.cell.dataset) for each in earlier.cells
    )
    if not present and any(same_data.values()) and keeps_methods:  # it moved, or has no origin
        return ours

    source = f" ({_in_words(others[0])})" if others else ""
    rename = "pass another `name`" if plan.path is None else "rename yours"
    if ours["experiment"] == IS_SHIPPED:
        rename = "rename that folder"
    raise ConfigError(
        f"{workspace.results} holds the results of another experiment{source}, which this run "
        f"would replace. To keep them, {rename} or choose another folder with --out. To replace "
        "them, delete that folder."
    )


def _origin(plan: Plan, out: Path) -> dict[str, str]:
    entries = {name: describe_entry(plan.known_entries[name]) for name in _listed(plan)}
    origin = {
        "experiment": _place(plan.path, out) if plan.path else FROM_PYTHON,
        "sha256": digest([plan.experiment.model_dump_json(exclude_unset=True), entries]),
    }
    if plan.request.data:
        return origin | {"datasets": FROM_PYTHON}
    # The datasets.toml that ships with the harness only stands in until the user has one.
    if plan.config and plan.config.resolve().parent not in SHIPPED.resolve().parents[:2]:
        return origin | {"datasets": _place(plan.config, out)}
    return origin


def _listed(plan: Plan) -> list[str]:
    return [name for name in plan.listed_datasets if name in plan.known_entries]


def _place(file: Path, out: Path) -> str:
    """Manifests are shared, so a path that leaves `out` and may name its user is only hashed."""
    if file.parent.resolve() == SHIPPED.resolve():
        return IS_SHIPPED
    relative = Path(os.path.relpath(file.parent.resolve() / file.name, out.resolve()))
    if relative.parts[0] == os.pardir:
        return f"{ELSEWHERE} {digest(relative.as_posix())[:16]}"
    return relative.as_posix()


def _may_exist(place: str, out: Path) -> bool:
    return place.startswith((IS_SHIPPED, FROM_PYTHON, ELSEWHERE)) or (out / place).exists()


def _in_words(place: str) -> str:
    words = {
        IS_SHIPPED: "the one that ships with the harness",
        FROM_PYTHON: "passed from Python",
        ELSEWHERE: "from a file in another folder",
    }
    return words.get(place.partition(" ")[0], f"from {place}")


def _likeliest_origin(plan: Plan, workspace: Workspace, earlier: Manifest) -> dict[str, str]:
    """Of results that record none: the usual owner of that name whose cells are nearest."""
    beside = workspace.out / f"{plan.name}.toml"
    usual = [plan.name] if plan.name in shipped_experiments() else []
    usual += [str(beside)] if beside.exists() else []
    plans = []
    for argument in usual:
        with suppress(ConfigError):
            plans.append(make_plan(argument, plan.config, Request()))
    known = [p for p in (*plans, plan) if any(map(p.entry, earlier.datasets))]
    if not known or (nearest := min(known, key=lambda p: _distance(p, earlier))) is plan:
        return {}
    origin = _origin(nearest, workspace.out)
    return {key: origin[key] for key in ("experiment", "sha256")}


def _distance(plan: Plan, earlier: Manifest) -> tuple[int, int]:
    """How many cells only one of the two has, and then how many settings differ."""
    recorded = {record.cell.name: record.cell for record in earlier.cells}
    datasets = {*_listed(plan), *filter(plan.entry, earlier.datasets)}
    planned = {cell.name: cell for name in datasets for cell in plan.cells(name)}
    differences = (
        describe_differences(recorded[name].model_dump(mode="json"), cell.model_dump(mode="json"))
        for name, cell in planned.items()
        if name in recorded
    )
    return len(recorded.keys() ^ planned.keys()), sum(len(list(some)) for some in differences)
