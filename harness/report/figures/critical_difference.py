"""Mean ranks across datasets, with a bar over the methods that cannot be told apart."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from harness.analysis.ranks import MIN_DATASETS, Ranking
from harness.report.figures.export import Plot
from harness.report.figures.labels import shortened
from harness.report.figures.layout import Spacing, panels
from harness.report.figures.palette import INK, look
from harness.report.findings import Findings
from harness.report.findings.across import ranking
from harness.report.names import method_name
from harness.report.wording import p_equals

_NAMES = 1.7


def draw(findings: Findings) -> Iterator[Plot]:
    rankings = {
        backend: ranks
        for backend in findings.backends
        if (ranks := ranking(findings, backend)) and ranks.datasets >= MIN_DATASETS
    }
    if not rankings:
        return
    lines = max(map(_lines, rankings.values()))
    spacing = Spacing(left=_NAMES, right=_NAMES, above=0.5, below=0.05, height=0.19 * lines)
    figure, grid = panels(len(rankings), 1, "Mean rank (1 is best)", spacing=spacing)
    for axes, (backend, ranks) in zip(grid, rankings.items(), strict=True):
        facts = f"critical difference {ranks.critical_difference:.2f}"
        title = (
            f"{backend}: {ranks.datasets} datasets, {facts}, Friedman {p_equals(ranks.friedman_p)}"
        )
        axes.set_title(title, pad=20)
        _diagram(axes, findings, ranks, lines)
    caption = (
        "A black bar joins methods that Friedman's test and then Nemenyi's cannot tell apart at "
        "the 5% level."
    )
    yield Plot("critical-difference", "Critical-difference diagram", caption, figure)


def _lines(ranks: Ranking) -> float:
    return _bars(ranks) + (len(ranks.mean_ranks) + 1) // 2


def _bars(ranks: Ranking) -> float:
    """The depth that the bars take up, in lines of text."""
    return 0.5 * (len(ranks.cliques()) + 2)


def _diagram(axes: Axes, findings: Findings, ranks: Ranking, lines: float) -> None:
    count = len(ranks.mean_ranks)
    axes.set(xlim=(1, count), ylim=(lines, 0), xticks=range(1, count + 1), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    overhang = 0.02 * (count - 1)
    for place, (method, rank) in enumerate(ranks.mean_ranks.items()):
        on_left = place < count / 2
        y = _bars(ranks) + (place if on_left else count - 1 - place)
        edge = 1 - overhang if on_left else count + overhang
        axes.plot([rank, rank, edge], [0, y, y], color=look(findings, method).colour, clip_on=False)
        label = f" {shortened(method_name(method), _NAMES - 0.65)} ({rank:.2f}) "
        axes.text(edge, y, label, ha="right" if on_left else "left", va="center")
    for depth, clique in enumerate(ranks.cliques(), 1):
        ends = [ranks.mean_ranks[clique[0]] - overhang, ranks.mean_ranks[clique[-1]] + overhang]
        axes.plot(ends, [depth / 2] * 2, color=INK, linewidth=2.5, clip_on=False)
