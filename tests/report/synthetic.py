"""Made-up results with known answers, in the real schema."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from harness.analysis.comparisons import Design, compare
from harness.config.cell import Cell
from harness.config.experiment import Comparison, Presentation, Published
from harness.config.search import Curves, Search, Selection
from harness.config.splitting import Splitting
from harness.records import Results
from harness.records.manifest import CellRecord, DatasetRecord, Environment, Manifest, SplitRecord
from harness.records.tables import SCHEMAS

AWKWARD_NAMES = ("<b>x</b>", "a|b", "50%_$x$", "数据集", "Größe é", "[red]~^\\x{&#}", "../_up_")
AWKWARD_METHOD = "_<i>$m$"
SPLITS = 5
NOISE = np.array([0.01, -0.02, 0.0, 0.02, -0.01])
"""Sums to zero, so a cell's mean is exactly its level."""


@dataclass(frozen=True)
class Method:
    level: float
    """Its mean score on every dataset."""
    base: str = "gb"
    select_on: str = "validation"
    stage: str = "search"
    at_limit: str | None = None
    equal_trees: bool = True
    only: tuple[str, ...] = ()
    failed_on: tuple[str, ...] = ()


@dataclass(frozen=True)
class Data:
    task: str = "multiclass"
    design: str = "cross-validation"
    rows_used: int = 1000
    source: dict = field(default_factory=lambda: {"builtin": "made up"})

    @property
    def outputs(self):
        return 3 if self.task == "multiclass" else 1


def make_results(
    datasets=None,
    methods=None,
    comparisons=(("wb", "gb"),),
    backends=("xgboost",),
    trials=0,
    curves=False,
    missing=None,
    **report,
):
    datasets = {"iris": Data()} if datasets is None else datasets
    methods = methods or {"gb": Method(0.2), "wb": Method(0.15, "wb")}
    methods = methods | {"constant": Method(0.6, "constant")}
    rows = {name: [] for name in SCHEMAS}
    cells = []
    for dataset, data in datasets.items():
        for backend in backends:
            for name, method in methods.items():
                if dataset in (method.only or datasets):
                    cells.append(_cell(dataset, backend, name, method))
                    _fill(rows, cells[-1], data, method, trials, curves)
    tables = {name: SCHEMAS[name].frame(its) for name, its in rows.items()}
    designs = {name: Design(data.design, 800, 200) for name, data in datasets.items()}
    compared = compare(tables["scores"], tables["blocks"], designs, [c[:2] for c in comparisons])
    tables["comparisons"] = SCHEMAS["comparisons"].arrange(compared)
    keys = ("method", "baseline", "label")
    pairs = tuple(Comparison(**dict(zip(keys, each, strict=False))) for each in comparisons)
    manifest = Manifest(
        name="made-up",
        report=Presentation(comparisons=pairs, **report),
        environment=Environment(
            harness="1", numerics=1, libraries={"numpy": "2"}, python="3", cpu="cpu", system="os"
        ),
        datasets={name: _record(data) for name, data in datasets.items()},
        cells=tuple(cells),
        missing=missing or {},
    )
    return Results(manifest, **tables)


def published(datasets, backends=("xgboost",)):
    """WB at 0.12 and GB at 0.2: a gain of 40%."""
    return tuple(
        Published(dataset=dataset, backend=backend, **figure)
        for dataset in datasets
        for backend in backends
        for figure in (
            {"method": "wb", "value": 0.12, "beta": "Rn", "width": 25},
            {"method": "gb", "value": 0.2},
        )
    )


def paper_results(wb=0.15, backends=("xgboost",), **options):
    datasets = {"mnist": Data(design="fixed"), "digits": Data(design="holdout")}
    methods = {
        "gb": Method(0.2, select_on="test", equal_trees=False),
        "wb": Method(wb, "wb", select_on="test", equal_trees=False),
    }
    figures = published(datasets, backends)
    return make_results(datasets, methods, backends=backends, published=figures, **options)


def audit_results(control=0.18, backends=("xgboost",), **options):
    searched = ("digits", "titanic")
    datasets = {"digits": Data(), "titanic": Data("binary"), "mnist_full": Data(design="fixed")}
    methods = {
        "gb-test": Method(0.2, select_on="test"),
        "wb-test": Method(0.14, "wb", select_on="test"),
        "gb": Method(0.225, only=searched),
        "wb": Method(0.18, "wb", only=searched),
        "gb-parallel": Method(control, "gb-parallel", only=searched),
    }
    steps = (
        ("wb-test", "gb-test", "Replayed on shared splits"),
        ("wb", "gb", "Selected on validation"),
        ("wb", "gb-parallel", "Against gb-parallel"),
    )
    figures = published(searched, backends)
    return make_results(datasets, methods, steps, backends, published=figures, **options)


def awkward_results():
    """Names that are markup in one format or another, wherever a user can put a name."""
    methods = {"gb": Method(0.2), AWKWARD_METHOD: Method(0.15, "wb", failed_on=("a|b",))}
    return make_results(
        dict.fromkeys(AWKWARD_NAMES, Data()),
        methods,
        comparisons=[(AWKWARD_METHOD, "gb")],
        missing={"<script>": "*gone*"},
        title="<u>Title</u>",
        notes=("1. [not a link](x)", "# not a heading"),
    )


def _cell(dataset, backend, name, method):
    cell = Cell(
        dataset=dataset,
        backend=backend,
        method=name,
        base=method.base,
        seed=0,
        selection=Selection(select_on=method.select_on, equal_trees=method.equal_trees),
        search=Search(),
        curves=Curves(),
    )
    return CellRecord(cell=cell, failure="out of memory" if dataset in method.failed_on else None)


def _record(data):
    splits = tuple(
        SplitRecord(index=index, repeat=0, train_rows=800, test_rows=200, sha256="0" * 64)
        for index in range(SPLITS)
    )
    return DatasetRecord(
        entry={},
        source=data.source,
        sha256="f" * 64,
        task=data.task,
        rows=1000,
        rows_used=data.rows_used,
        features=8,
        outputs=data.outputs,
        splitting=Splitting(),
        design=data.design,
        splits=splits,
    )


def _fill(rows, record, data, method, trials, curves):
    key = dict(zip(("dataset", "backend", "method"), record.cell.name, strict=True))
    rng = np.random.default_rng(zlib.crc32(str(record.cell).encode()))
    boosted = method.base not in ("constant", "estimator")
    width = data.outputs + (4 if method.base == "wb" else 0)
    model = {"rounds": 100, "trees": 100 * width, "shrinkage": 0.1, "leaves": 8, "width": width}
    model = model | {"beta": "R" if method.base == "wb" else None} if boosted else {}
    for split, noise in enumerate(rng.permutation(NOISE)):
        row = key | {"split": split, "selected_on": method.select_on, "status": "failed"}
        if record.failure is None:
            row |= model | {"value": method.level * (1 + noise), "status": "ok"}
            row["at_limit"] = method.at_limit
        metrics = ("rmse", "mae") if data.task == "regression" else ("error", "log_loss")
        rows["scores"] += [row | {"metric": metric} for metric in metrics]
        rows["timings"].append(row | {"step": "refit", "cpu_seconds": float(width)})
        for trial in range(trials * boosted):
            loss = method.level * (1 + rng.exponential(0.3))
            row = key | model | {"split": split, "trial": trial, "stage": method.stage}
            row |= {"state": "pruned" if trial % 3 else "complete", "leaves": rng.integers(2, 65)}
            row["width"] = data.outputs + (rng.integers(1, 16) if method.base == "wb" else 0)
            rows["trials"].append(row | {"loss": loss, "first_fold_loss": loss})
            rows["timings"].append(row | {"step": "trial", "cpu_seconds": 0.1 * row["width"]})
    if curves and boosted:
        rows["curves"] += [key | row for row in _curves(width)]


def _curves(width):
    """Best at 10 / shrinkage rounds, a slope of -1, under a cap of 2,000 rounds."""
    rounds = np.array([m * 10**power for power in range(4) for m in (1, 2, 5)][:-1])
    for shrinkage in (0.001, 0.01, 0.1, 1.0):
        losses = 1.1 - 0.8 * np.exp(-(np.log10(rounds * shrinkage / 10) ** 2) / 3)
        for count, loss in zip(rounds, losses, strict=True):
            yield {"shrinkage": shrinkage, "rounds": count, "trees": count * width} | {
                "loss": loss,
                "best": loss == losses.min(),
                "turned": losses[-1] > losses.min(),
            }
