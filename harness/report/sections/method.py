"""What each method is and what it really got, how verdicts were reached, and where it all ran."""

import json
import math
from collections.abc import Iterator, Sequence

import pandas as pd

from harness.records.manifest import DatasetRecord
from harness.report.document import Block, Bullets, Entry, Header, ReportTable, TableRow
from harness.report.findings import CellSummary, Findings, TableRows
from harness.report.wording import counted, listed, method_name, setting_name

_FULL_NAMES = {"gb": "gradient boosting", "wb": "wide boosting"}
_IN_BRIEF = _FULL_NAMES | {
    "wb-fresh": "wide boosting that mixes its trees anew each round",
    "gb-parallel": "gradient boosting with extra, unmixed trees each round",
    "native": "the library's own gradient boosting",
}
_IN_FULL = _IN_BRIEF | {
    "gb": "gradient boosting, which grows a tree for each of the d outputs in every round",
    "wb": "wide boosting, which grows q trees a round and mixes them into the d outputs through a "
    "q × d matrix, beta",
}
_TESTS = {
    "rows and splits": "Under cross-validation and holdouts, an interval counts the noise of the "
    "test rows and that between splits, which includes the search's.",
    "corrected resampled t": "Cross-validation and holdouts use the corrected resampled t-test, "
    "which allows for splits that share training rows.",
    "bootstrap": "On a fixed split, an interval counts the noise of the test rows and of the "
    "search's seeds, and holds the training rows fixed.",
}
_TASKS = {
    "binary": "2 classes",
    "multiclass": "{} classes",
    "multilabel": "{} labels",
    "regression": "regression",
}


class Introductions:
    """Names methods in a text: in full the first time, and briefly after that."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._known = findings, set[str]()

    def __call__(self, method: str) -> str:
        name, is_new = method_name(method), method not in self._known
        self._known.add(method)
        if is_new and method in _FULL_NAMES:
            return f"{_FULL_NAMES[method]} ({name})"
        if is_new and self._findings.fitted(method)[0].cell.estimator:
            return f"your method {name}"
        return f"{name} ({_in_brief(self._findings, method)})" if is_new else name


def full_name(base: str) -> str:
    return _FULL_NAMES.get(base, base)


def glossary(findings: Findings, methods: Sequence[str]) -> str:
    """What each of these names stands for."""
    meanings = "; ".join(f"{method_name(it)} is {_in_brief(findings, it)}" for it in methods)
    return meanings and f"{meanings}."


def section(findings: Findings) -> Iterator[Block]:
    methods = [_about(findings, method) for method in findings.methods]
    yield Bullets([*_searches(findings), *methods, *_statistics(findings)])


def provenance(findings: Findings) -> Iterator[Block]:
    manifest, used = findings.manifest, findings.manifest.environment
    records = {name: manifest.datasets[name] for name in findings.datasets}
    titles = ("Dataset", "Task", "Rows", "Features", "Tested on", "Source")
    headers = [Header(title, title in ("Rows", "Features")) for title in titles]
    rows = [TableRow(list(_facts(name, record))) for name, record in records.items()]
    yield ReportTable("data", "The data", "", headers, rows)
    notes = [f"{name}: {note}" for name, record in records.items() for note in record.notes]
    seeds = listed(str(each.cell.seed) for each in findings.cells.values())
    libraries = listed(f"{name} {version}" for name, version in sorted(used.libraries.items()))
    yield Bullets(
        [
            *(["manifest.json has the notes on each dataset."] if findings.is_large else notes),
            f"Experiment {manifest.name}{seeds and f', seed {seeds}'}. Harness {used.harness} on "
            f"Python {used.python}, with {libraries}. {used.cpu}, {used.system}.",
            *_other_processors(findings),
            "manifest.json, beside the results, has every setting and the hash of every dataset "
            "and split.",
        ]
    )


def _other_processors(findings: Findings) -> Iterator[str]:
    cpus = [each.record.other_cpu for each in findings.fitted()]
    if others := [cpu for cpu in cpus if cpu]:
        yield (
            f"{len(others)} of the {len(cpus)} cells (a method on one dataset and back end) ran on "
            f"{listed(others)} instead. Times are compared only where the processor is the same."
        )


def varied_settings(trials: TableRows) -> pd.DataFrame:
    """A row per trial, and a column per setting that takes more than one value among them."""
    settings = pd.DataFrame([json.loads(trial.settings) for trial in trials])
    return settings.loc[:, settings.nunique(dropna=False) > 1]


def _in_brief(findings: Findings, method: str) -> str:
    cells = findings.fitted(method)
    cell = cells[0].cell
    if cell.estimator:
        paths = (
            each.cell.estimator.path_for(each.dataset.task) for each in cells if each.cell.estimator
        )
        return listed(filter(None, paths), joint="or")
    meaning = _IN_BRIEF.get(cell.base, cell.base)
    if method == cell.base:
        return meaning
    if cell.search.sampler == "grid" and cells[0].tried > 1 and not cells[0].on_test:
        varied = listed(map(setting_name, varied_settings(cells[0].trials)))
        return f"{meaning}, over a grid of {varied}"
    peers = (it.cell for it in findings.fitted() if it.cell.dataset == cell.dataset)
    fewest_rounds = min(it.search.max_rounds for it in peers if it.base == cell.base)
    traits = {
        "tuned on test data": cells[0].on_test,
        "with no tuning": cells[0].tried == 1 and not cells[0].on_test,
        "with more rounds": cell.search.max_rounds > fewest_rounds,
    }
    differences = listed(trait for trait, holds in traits.items() if holds)
    return f"{meaning} {differences or 'with other settings'}"


def _about(findings: Findings, method: str) -> str:
    """A sentence for each way in which the method was fitted, and where."""
    cells = findings.fitted(method)
    is_plain = method == cells[0].cell.base and method in _IN_FULL
    meaning = _IN_FULL[method] if is_plain else _in_brief(findings, method)
    ways: dict[str, list[str]] = {}
    for each in cells:
        if not each.failure:
            ways.setdefault(_effort(findings, each) + _budget(each), []).append(each.cell.dataset)
    told = [way + f" ({listed(on, most=4)})" * (len(ways) > 1) for way, on in ways.items()]
    return ". ".join([f"{method_name(method)} is {meaning}", *told]) + "."


def _effort(findings: Findings, summary: CellSummary) -> str:
    cell = summary.cell
    if summary.tried <= 1:
        return f"Not tuned: {'given' if summary.given else 'fixed'} settings"
    metrics, tuned = findings.manifest.metrics, findings.fitted(cell.method)
    names = sorted({each.record.tuned_on for each in tuned if each.tried > 1})
    labels = (metrics[name].label if name in metrics else name for name in names)
    aim = f"{cell.selection.select_on} {listed(labels, joint='or')}"
    if cell.search.sampler == "grid":
        settings = listed(map(setting_name, varied_settings(summary.trials)))
        return f"Every listed value of {settings}, the best chosen by {aim}"
    return f"Tuned on {aim} in up to {cell.search.trials} trials"


def _budget(summary: CellSummary) -> str:
    cell = summary.cell
    if math.isnan(summary.trees):
        return ""
    if cell.estimator:
        return ", with the best of its rounds kept"
    rounds = f"{cell.search.max_rounds:,} rounds"
    if cell.base not in ("gb", "native") and cell.selection.equal_trees:
        return f", with at most the trees that GB grows in {rounds}"
    return f", with at most {rounds}"


def _searches(findings: Findings) -> Iterator[str]:
    stages = {trial.stage for each in findings.fitted() for trial in each.trials}
    if stages:
        yield (
            "All methods share the splits, and each split has its own search. A trial is one "
            "choice of settings, scored at its best number of rounds. The best trial is the "
            "winner, which is then scored on the test rows."
        )
    if "scout" in stages and findings.released_search:
        yield (
            "These results ran the search of release 1. Most trials varied the other settings at "
            "one large shrinkage, and the last few retried the best at other shrinkages. Any trial "
            "that fell behind on the first fold was dropped, so most winners kept that large "
            "shrinkage, which is often not the best."
        )
    elif "scout" in stages:
        yield (
            "A search begins with cheap trials, at one large shrinkage and with coarse bins: "
            "standard settings, then random ones that the methods share, then those that Optuna's "
            "TPE proposes. Those that fall behind are dropped. The best is then fitted in full, on "
            "every validation fold, at several shrinkages."
        )


def _statistics(findings: Findings) -> Iterator[str]:
    table = findings.results.comparisons
    tests = set(table.loc[table["p"].notna(), "test"])
    yield from (text for name, text in _TESTS.items() if any(it.startswith(name) for it in tests))
    if tests:
        yield (
            "A verdict is better or worse when the 95% interval excludes zero, and equivalent when "
            f"it lies within {findings.margin} of zero. A single back end's verdict must also "
            "pass Holm's adjustment. Nothing is adjusted across datasets, so up to 1 in 20 gets a "
            "verdict by chance. Whether repeats would settle a verdict is a forecast, which takes "
            "the gain to stay as it is."
        )


def _facts(name: str, record: DatasetRecord) -> Iterator[Entry]:
    task = _TASKS[record.task].format(record.outputs)
    several_targets = record.task == "regression" and record.outputs > 1
    shown = record.source.keys() - {"mirror", "name", "version"}
    source = ", ".join(f"{key} {value}" for key, value in record.source.items() if key in shown)
    yield Entry(name)
    yield Entry(f"{record.outputs} targets" if several_targets else task)
    yield Entry(f"{record.rows_used:,}", f"of {record.rows:,}" * (record.rows_used < record.rows))
    yield Entry(f"{record.features:,}")
    yield _splits(record)
    yield Entry(source, "a local copy" if record.source.get("mirror") else "")


def _splits(record: DatasetRecord) -> Entry:
    count, repeats = len(record.splits), len({split.repeat for split in record.splits})
    if record.design == "fixed":
        return Entry("a fixed split", counted(count, "seed"))
    if record.design == "holdout":
        return Entry(counted(count, "holdout"))
    return Entry(f"{count // repeats} folds", counted(repeats, "repeat") if repeats > 1 else "")
