"""Real winners and their settings, the limits that they met, and which settings mattered."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from harness.boosting.spec import constructor_call
from harness.methods import method_for
from harness.report import drawing
from harness.report.document import (
    Block,
    Bullets,
    Code,
    Entry,
    Header,
    Paragraph,
    Picture,
    ReportTable,
    TableRow,
)
from harness.report.findings import CAPS, CellSummary, Findings, TableRows
from harness.report.sections.method import varied_settings
from harness.report.wording import BLANK, capitalised, listed, method_name, setting_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ESTIMATED = ("gb", "wb", "wb-fresh", "gb-parallel")
_FEWEST_TRIALS, _MOST_TRIALS = 25, 250
"""To estimate importances from. More would cost time and change little."""
_GOOD_SHARE = 0.25


def section(findings: Findings) -> Iterator[Block | None]:
    yield from _one_winner(findings)
    yield None if findings.is_large else _winners_table(findings)
    yield _users_table(findings)
    yield Bullets([it for method in findings.methods for it in _limits(findings, method)])
    if shares := importances(findings):
        caption = (
            "Optuna's importances (PED-ANOVA), pooled over splits and datasets: how far each "
            "setting sets a search's best quarter of trials apart from the rest. A method's shares "
            "add up to 1 even if no setting mattered much, so they are only a guide. Trials that "
            "share one shrinkage say nothing about it."
        )
        draw = partial(_draw_importances, findings, shares)
        yield Picture("setting-importance", "Which settings mattered", caption, draw)


def winner_code(summary: CellSummary) -> str | None:
    """The constructor call for the first split's winner, if an estimator of ours can make it."""
    cell, dataset = summary.cell, summary.dataset
    # A report runs none of the user's code.
    if cell.base not in _ESTIMATED or cell.import_paths or not summary.winners:
        return None
    winner, method = summary.winners[0], method_for(cell, dataset.task, dataset.outputs)
    if winner.rounds < 1:
        return None
    spec = method.spec(json.loads(winner.settings), int(winner.seed), int(winner.rounds))
    categories = dataset.entry.get("categories", "native")
    return constructor_call(spec, dataset.task, categories) if spec else None


def importances(findings: Findings) -> dict[str, pd.DataFrame]:
    """By group of datasets: settings by methods, each averaged over back ends."""
    searches, featured = defaultdict(list), _featured(findings)
    for each in findings.fitted():
        if each.cell.method in featured or each.cell.estimator:
            searches[findings.group(each.cell.dataset), each.cell.method, each.cell.backend].append(
                each
            )
    shares: dict[str, list[tuple[str, str, float]]] = defaultdict(list)
    for (group, method, _), cells in searches.items():
        own = _importances(cells, "first_fold_loss" if findings.released_search else "loss")
        shares[group] += [(setting_name(name), method, share) for name, share in own.items()]
    tables = {}
    for group in findings.groups:
        if shares[group]:
            table = pd.DataFrame(shares[group], columns=["setting", "method", "share"])
            totals = table.pivot_table("share", "setting", "method", aggfunc="sum")
            tables[group] = (totals / totals.sum()).round(3)
    return tables


def _featured(findings: Findings) -> list[str]:
    """The methods of the first comparison that did not select on test data, or else all."""
    pairs = sorted(findings.pairs, key=lambda pair: findings.fitted(pair.method)[0].on_test)
    return [pairs[0].method, pairs[0].baseline] if pairs else findings.methods


def _one_winner(findings: Findings) -> Iterator[Block]:
    cells = [each for method in _featured(findings) for each in findings.fitted(method)]
    for summary in sorted(cells, key=lambda each: each.dataset.outputs == 1):
        if code := winner_code(summary):
            cell = summary.cell
            yield Paragraph(
                f"The winner of {method_name(cell.method)} on the first split of {cell.dataset}, "
                f"with {cell.backend}. Fitted to that split's training rows, as harness.load_data "
                "gives them, this is the model that was scored."
            )
            yield Code(code)
            return


def _winners_table(findings: Findings) -> ReportTable:
    def entries(winner: Any) -> Iterator[Entry]:
        is_mixed = not pd.isna(winner.beta) and "beta" in json.loads(winner.settings)
        yield Entry(f"{winner.tree_shrinkage:.3g}")
        yield _whole(winner.leaves)
        yield Entry(_whole(winner.width).text, winner.beta if is_mixed else "")
        yield _whole(winner.rounds)

    cells = [
        it for name in _featured(findings) for it in findings.fitted(name) if not it.cell.estimator
    ]
    rows = [
        TableRow([*names, *entries(winner)]) for names, winner in _first_winners(findings, cells)
    ]
    caption = (
        "Shrinkage multiplies each tree, as an estimator takes it. The width q is the trees in a "
        "round. Beside it is the kind of beta, the matrix that mixes them: R is random, I begins "
        "with an identity, and n normalises. trials.csv has every setting of every trial."
    )
    headers = [Header("Dataset", False), Header("Method", False)]
    headers += map(Header, ("Shrinkage", "Leaves", "Width", "Rounds"))
    return ReportTable("winners", "The winners on the first split", caption, headers, rows)


def _users_table(findings: Findings) -> ReportTable:
    rows = []
    for names, winner in _first_winners(
        findings, [it for it in findings.fitted() if it.cell.estimator]
    ):
        settings = (f"{name}={value!r}" for name, value in json.loads(winner.settings).items())
        parameters = Entry(", ".join(settings) or "its defaults")
        rows.append(TableRow([*names, parameters, _whole(winner.rounds)]))
    headers = [*(Header(it, False) for it in ("Dataset", "Method", "Parameters")), Header("Rounds")]
    return ReportTable("yours", "Your methods' winners on the first split", "", headers, rows)


def _first_winners(
    findings: Findings, cells: Sequence[CellSummary]
) -> Iterator[tuple[list[Entry], Any]]:
    """The names of each cell, and its winner. A user's method is the same on every back end."""
    seen = set[tuple[str, ...]]()
    for dataset in findings.datasets:
        for each in cells:
            cell = each.cell
            if cell.dataset == dataset and each.winners:
                backend = "" if cell.estimator or len(findings.backends) == 1 else cell.backend
                name = dataset * all(dataset != known for known, *_ in seen)
                if (key := (dataset, cell.method, backend, each.winners[0].settings)) not in seen:
                    seen.add(key)
                    yield [Entry(name), Entry(method_name(cell.method), backend)], each.winners[0]


def _whole(value: Any) -> Entry:
    return Entry(BLANK if pd.isna(value) else f"{value:,}")


def _limits(findings: Findings, method: str) -> Iterator[str]:
    cells = findings.fitted(method)
    searches = sum(len(each.winners) for each in cells)
    counts = sum((each.limits for each in cells), Counter[str]())
    facts = []
    for limit, bound in CAPS.items():
        if counts[limit]:
            datasets = listed((each.cell.dataset for each in cells if each.limits[limit]), most=3)
            facts.append(f"{bound} stopped {counts[limit]} of {searches} winners ({datasets})")
    if ends := [
        f"the {limit.partition('=')[2]} end of {setting_name(limit.partition('=')[0])} ({count})"
        for limit, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        if limit not in CAPS
    ]:
        facts.append(f"some winners sat at {listed(ends, most=3)}")
    if facts:
        yield f"† {method_name(method)}: {'; '.join(facts)}."
    if diverged := sum(each.diverged for each in cells):
        trials = sum(len(each.trials) for each in cells)
        yield f"‡ {method_name(method)}: {diverged:,} of {trials:,} trials diverged."


def _importances(cells: Sequence[CellSummary], loss: str) -> dict[str, float]:
    """Losses and settings become ranks within a search, so that searches can be pooled."""
    # Imported here, so that a summary in the terminal does not pay for it.
    import optuna

    searches = [it for each in cells for it in _explorations(each, loss) if len(it) > 3]
    searches = searches[:: math.ceil(sum(map(len, searches)) / _MOST_TRIALS) or 1]
    if sum(map(len, searches)) < _FEWEST_TRIALS:
        return {}
    settings = pd.concat([_ranked(varied_settings(it)) for it in searches], ignore_index=True)
    settings = settings.dropna(axis="columns", thresh=_FEWEST_TRIALS).sort_index(axis="columns")
    ranks = pd.concat([pd.Series([getattr(t, loss) for t in it]).rank(pct=True) for it in searches])
    if len(settings.columns) < 2 or ranks.quantile(_GOOD_SHARE) == ranks.max():
        return {}
    spaces: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.FloatDistribution(0, 1)
        if pd.api.types.is_float_dtype(values)
        else optuna.distributions.CategoricalDistribution(sorted(values.dropna().unique()))
        for name, values in settings.items()
    }
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study()
    optuna.logging.set_verbosity(verbosity)
    for row, rank in zip(settings.to_dict("records"), ranks, strict=True):
        params = {str(name): value for name, value in row.items() if not pd.isna(value)}
        space = {name: spaces[name] for name in params}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=rank))
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=_GOOD_SHARE)
    return optuna.importance.get_param_importances(study, evaluator=evaluator, params=list(spaces))


def _explorations(summary: CellSummary, loss: str) -> list[TableRows]:
    """Each split's trials that explored, without those that only retried the best."""
    by_split = defaultdict(list)
    for trial in summary.trials:
        if trial.stage in ("scout", "search") and math.isfinite(getattr(trial, loss)):
            by_split[trial.split].append(trial)
    return list(by_split.values())


def _ranked(settings: pd.DataFrame) -> pd.DataFrame:
    return settings.apply(
        lambda it: (it.rank() - 0.5) / len(it) if it.dtype.kind in "if" else it.map(repr)
    )


def _draw_importances(findings: Findings, shares: dict[str, pd.DataFrame], figure: Figure) -> None:
    overall = pd.concat(shares.values(), axis="columns").sum(axis="columns").round(3)
    order = list(overall.sort_index().sort_values(ascending=False, kind="stable").index)
    labels = [drawing.wrapped(setting, 2.2) for setting in order]
    methods = [it for it in findings.methods if any(it in table for table in shares.values())]
    height = drawing.row_height(labels, max(0.18, 0.07 * len(methods))) * len(labels) + 0.2
    titles = list(map(capitalised, shares))
    grid = drawing.panels(figure, titles, height=height, beside=1.5, sharex=True, sharey=True)
    keys, thickness = {}, 0.8 / len(methods)
    for axes, table in zip(grid, shares.values(), strict=True):
        for index, method in enumerate(methods):
            if method in table:
                own = table[method].dropna()
                y = [
                    order.index(setting) - 0.4 + (index + 0.5) * thickness for setting in own.index
                ]
                colour = drawing.look(findings.methods, method)["color"]
                keys[method_name(method)] = axes.barh(y, own, thickness, color=colour)[0]
        axes.set_xlabel("Share of importance")
    drawing.label_rows(grid, labels)
    drawing.legend(figure, keys)
