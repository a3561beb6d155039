"""How the numbers were made, read from the manifest."""

from collections.abc import Iterator, Sequence

from harness.config.cell import Cell
from harness.report.findings import Findings, Outcome
from harness.report.names import method_name, metric_name
from harness.report.wording import listed

_BASES = {
    "gb": "gradient boosting, which grows one tree per output each round",
    "wb": "wide boosting, which grows q trees each round and mixes them into the d outputs with a "
    "q × d matrix, beta",
    "gb-parallel": "a control that grows several sampled trees per output each round, unmixed",
    "native": "a control that uses the library's own objective",
    "constant": "the floor, which predicts the training prior or mean",
    "estimator": "a user's estimator, which does not depend on the back end",
}
_TESTS = {
    "corrected resampled t": "Cross-validation and repeated holdouts use the corrected resampled "
    "t-test, which allows for splits that share training rows.",
    "bootstrap": "A fixed split uses a bootstrap over search seeds and blocks of test rows. It "
    "holds the training rows fixed.",
}


def methods(findings: Findings) -> Iterator[str]:
    for method in findings.methods:
        outcomes = [each for each in findings.outcomes.values() if each.cell.method == method]
        bases = listed(_BASES.get(each.cell.base, each.cell.base) for each in outcomes)
        tuning = "" if outcomes[0].cell.base == "constant" else f" {_tuning(outcomes)}"
        yield f"{method_name(method)}: {bases}.{tuning}"


def statistics(findings: Findings) -> Iterator[str]:
    tests = {each.test for pair in findings.by_pair.values() for each in pair if each.tested}
    if not tests:
        return
    yield "Every comparison is paired: both methods have the same splits."
    yield from (text for name, text in _TESTS.items() if any(name in test for test in tests))
    yield (
        "A verdict needs p below 0.05 after Holm's adjustment over the dataset's back ends. "
        "Intervals are not adjusted, so one can miss zero without a verdict. Nothing is adjusted "
        "across datasets, metrics or pairs: up to 1 dataset in 20 gets a verdict by chance."
    )
    yield (
        "A gain's interval is that of the difference, divided by the baseline's mean score. "
        "A very wide one can therefore pass 100%."
    )


def environment(findings: Findings) -> Iterator[str]:
    manifest, used = findings.manifest, findings.manifest.environment
    seeds = listed(str(outcome.cell.seed) for outcome in findings.outcomes.values())
    yield f"Experiment {manifest.name}{f', seed {seeds}' if seeds else ''}."
    yield f"Harness {used.harness} (numerics {used.numerics}) on Python {used.python}."
    yield f"{listed(f'{name} {version}' for name, version in sorted(used.libraries.items()))}."
    yield f"{used.cpu}, {used.system}."
    yield "Every setting, and the hash of every split, is in manifest.json beside the results."


def _tuning(outcomes: Sequence[Outcome]) -> str:
    """A sentence per way in which the method was tuned, naming the datasets if there are two."""
    datasets: dict[str, list[str]] = {}
    for outcome in outcomes:
        way = "Refitted with given settings" if outcome.given else _search(outcome.cell)
        datasets.setdefault(way + _budget(outcome.cell), []).append(outcome.cell.dataset)
    if len(datasets) == 1:
        return f"{next(iter(datasets))}."
    return " ".join(f"{way} ({listed(names, most=6)})." for way, names in datasets.items())


def _search(cell: Cell) -> str:
    selection, search = cell.selection, cell.search
    tuned = f"{selection.select_on} {metric_name(selection.tune_on)}"
    pruning = " with pruning" if search.prune else ""
    return f"Tuned on {tuned} in up to {search.trials} trials a split{pruning}"


def _budget(cell: Cell) -> str:
    if cell.base == "estimator":
        return ""
    rounds = f"{cell.search.max_rounds:,} rounds"
    if cell.base in ("wb", "gb-parallel") and cell.selection.equal_trees:
        return f", with at most as many trees as GB grows in {rounds}"
    return f", with at most {rounds}"
