"""Trials' loss against one of their settings: what the width and tree-size figures share."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.report.figures.layout import method_key, panels
from harness.report.figures.palette import Look, look
from harness.report.figures.scales import linear, logarithmic, loss_scale
from harness.report.findings import Findings, Outcome
from harness.report.findings.searches import Floats, relative_losses, tuned_loss

_BINS = 5


def trial_spread(
    findings: Findings,
    searches: Mapping[str, Sequence[Outcome]],
    setting: str,
    x_label: str,
    log: bool,
) -> Figure | None:
    """A panel per back end; None if no method varied the setting."""
    trials = {backend: relative_losses(its, setting) for backend, its in searches.items()}
    trials = {
        backend: by_method
        for backend, by_method in trials.items()
        if any(np.ptp(settings) > 0 for settings, _ in by_method.values())
    }
    if not trials:
        return None
    methods = dict.fromkeys(method for by_method in trials.values() for method in by_method)
    keys = [method_key(findings, method) for method in methods]
    figure, grid = panels(len(trials), 3, x_label, "Loss / best trial's", keys)
    for axes, (backend, by_method) in zip(grid, trials.items(), strict=True):
        summaries = {method: binned_quartiles(*its, log) for method, its in by_method.items()}
        everything = np.concatenate(list(summaries.values()))
        axes.set_title(backend)
        if log:
            logarithmic(axes, "x", everything[:, 0])
        else:
            linear(axes, "x", everything[:, 0], whole=True)
        loss_scale(axes, [1, *everything[:, 3]])
        for method, summary in summaries.items():
            _median_and_band(axes, summary, look(findings, method))
    return figure


def spread_caption(findings: Findings, searches: Mapping[str, Sequence[Outcome]]) -> str:
    outcomes = [outcome for its in searches.values() for outcome in its]
    caption = (
        f"Median and quartiles of the trials' {tuned_loss(findings, outcomes[0])} on their first "
        "fold, over the lowest of any on the same split. Other settings vary too and the sampler "
        "favours good ones, so this describes the search and is not a controlled experiment. "
        "Diverged trials are left out."
    )
    if any(outcome.cell.search.prune for outcome in outcomes):
        caption += (
            " So are those that only retry the leader at another shrinkage. A trial abandoned "
            "early counts with the loss that it had reached."
        )
    return caption


def binned_quartiles(settings: Floats, losses: Floats, log: bool) -> Floats:
    """A row per bin of the setting: its median there, then the three quartiles of the loss."""
    scaled = np.log(settings) if log else settings
    bins = np.digitize(scaled, np.linspace(scaled.min(), scaled.max(), _BINS + 1)[1:-1])
    return np.array(
        [
            [np.median(settings[bins == it]), *np.quantile(losses[bins == it], [0.25, 0.5, 0.75])]
            for it in np.unique(bins)
        ]
    )


def _median_and_band(axes: Axes, summary: Floats, its: Look) -> None:
    setting, low, middle, high = summary.T
    if len(setting) > 1:
        axes.fill_between(setting, low, high, color=its.colour, alpha=0.15, linewidth=0)
    else:
        axes.plot(
            [*setting, *setting],
            [*low, *high],
            color=its.colour,
            alpha=0.25,
            linewidth=6,
            solid_capstyle="butt",
        )
    axes.plot(setting, middle, color=its.colour, marker=its.marker)
