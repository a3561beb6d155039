"""Made-up results with known answers, in the real schema."""

import json
import zlib
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from harness.config.cell import Cell, UserEstimator
from harness.config.experiment import Comparison, Presentation, Published
from harness.config.search import Curves, Search, Selection
from harness.config.splitting import Splitting
from harness.records import Results
from harness.records.comparing import with_metrics, with_verdicts
from harness.records.manifest import CellRecord, DatasetRecord, Environment, Manifest, SplitRecord
from harness.records.tables import SCHEMAS
from harness.sweep.metrics import built_in_metric

BOTH = ("xgboost", "lightgbm")
AWKWARD_NAMES = ("<b>x</b>", "a|b", "50%_$x$", "数据集", "Größe é", "[red]~^\\x{&#}", "../_up_")
AWKWARD_METHOD = "_<i>$m$"
AWKWARD_CAUTION = "the column <em>id</em> may give the target away"
SPLITS = 5
NOISE = np.array([0.01, -0.02, 0.0, 0.02, -0.01])
"""Sums to zero, so a cell's mean is exactly its level."""


@dataclass(frozen=True)
class Method:
    level: float
    """Its mean loss on every dataset. Its error rate is half of that."""
    base: str = "gb"
    select_on: str = "validation"
    stage: str = "scout"
    at_limit: str | None = None
    settings: dict = field(default_factory=dict)
    """Of its winner."""
    only: tuple[str, ...] = ()
    failed_on: tuple[str, ...] = ()
    noise: float = 1.0
    levels: dict = field(default_factory=dict)
    """By dataset, where it differs from `level`."""
    grid: dict = field(default_factory=dict)
    """The values of each setting. The loss is `level` at the last, and 10% more for each step."""


@dataclass(frozen=True)
class Data:
    task: str = "multiclass"
    design: str = "cross-validation"
    rows: int = 1000
    rows_used: int | None = None
    source: dict = field(default_factory=lambda: {"builtin": "made up"})
    cautions: tuple[str, ...] = ()
    classes: int = 3

    @property
    def outputs(self):
        return self.classes if self.task == "multiclass" else 1


def make_results(
    datasets=None,
    methods=None,
    comparisons=(("wb", "gb"),),
    backends=("xgboost",),
    trials=1,
    curves=(),
    missing=None,
    numerics=2,
    tuned_on="log_loss",
    **report,
):
    """`curves` lists their tree sizes; with several, they have a training loss too."""
    datasets = {"iris": Data()} if datasets is None else datasets
    methods = methods or {"gb": Method(0.2), "wb": Method(0.15, "wb")}
    methods = methods | {"constant": Method(0.6, "constant")}
    rows = {name: [] for name in SCHEMAS}
    cells = []
    for (dataset, data), backend, (name, method) in product(
        datasets.items(), backends, methods.items()
    ):
        if dataset in (method.only or datasets):
            metric = "rmse" if data.task == "regression" else tuned_on
            cells.append(_cell(dataset, backend, name, method, metric, trials))
            here = replace(method, level=method.levels.get(dataset, method.level))
            _fill(rows, cells[-1], data, here, curves)
    tables = {name: SCHEMAS[name].frame(its) for name, its in rows.items()}
    keys = ("method", "baseline", "label")
    pairs = tuple(Comparison(**dict(zip(keys, each, strict=False))) for each in comparisons)
    manifest = Manifest(
        name="made_up",
        report=Presentation(comparisons=pairs, **report),
        environment=Environment(
            harness="1",
            numerics=numerics,
            libraries={"numpy": "2"},
            python="3",
            cpu="c",
            system="s",
        ),
        datasets={name: _record(data) for name, data in datasets.items()},
        cells=tuple(cells),
        missing=missing or {},
    )
    metrics = map(built_in_metric, set(tables["scores"]["metric"]))
    return with_verdicts(Results(with_metrics(manifest, tables["scores"], metrics), **tables))


def against_gb(wb, **options):
    return make_results(methods={"gb": Method(0.2), "wb": wb}, **options)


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


def paper_results(wb=0.3, backends=("xgboost",), **options):
    datasets = {"mnist": Data(design="fixed"), "digits": Data(design="holdout")}
    methods = {"gb": Method(0.4, select_on="test"), "wb": Method(wb, "wb", select_on="test")}
    options |= {"published": published(datasets, backends), "tuned_on": "error"}
    return make_results(datasets, methods, backends=backends, **options)


def audit_results(control=0.182, backends=("xgboost",), **options):
    searched, images = ("digits", "mnist", "titanic"), {"openml": 554}
    datasets = {
        "digits": Data(),
        "mnist": Data(rows=9000, rows_used=1000, source=images),
        "titanic": Data("binary"),
        "mnist_all_rows": Data(design="fixed", rows=9000, source=images),
    }
    methods = {
        "gb-test": Method(0.2, select_on="test", stage="given"),
        "wb-test": Method(0.14, "wb", select_on="test", stage="given"),
        "gb": Method(0.225, only=searched),
        "wb": Method(0.18, "wb", only=searched),
        "gb-parallel": Method(control, "gb-parallel", only=searched, noise=5),
    }
    steps = (
        ("wb-test", "gb-test", "Replayed on shared splits"),
        ("wb", "gb", "Selected on validation"),
        ("wb", "gb-parallel", "Against gb-parallel"),
    )
    options |= {"published": published(searched, backends), "tuned_on": "error"}
    return make_results(datasets, methods, steps, backends, **options)


def awkward_results():
    """Names that are markup in one format or another, wherever a user can put a name."""
    methods = {"gb": Method(0.2), AWKWARD_METHOD: Method(0.15, "wb", failed_on=("a|b",))}
    return make_results(
        dict.fromkeys(AWKWARD_NAMES, Data()) | {"leaky": Data(cautions=(AWKWARD_CAUTION,))},
        methods,
        comparisons=[(AWKWARD_METHOD, "gb")],
        missing={"<script>": "*gone*"},
        title="<u>Title</u>",
        notes=("1. [not a link](x)", "# not a heading"),
    )


def _cell(dataset, backend, name, method, tuned_on, trials):
    path = "forests:Forest"
    cell = Cell(
        dataset=dataset,
        backend=backend,
        method=name,
        base=method.base,
        seed=0,
        selection=Selection(select_on=method.select_on),
        search=Search(trials=trials, sampler="grid" if method.grid else "tpe"),
        curves=Curves(),
        estimator=UserEstimator(classifier=path, regressor=path)
        if method.base == "estimator"
        else None,
    )
    failure = "out of memory" if dataset in method.failed_on else None
    return CellRecord(cell=cell, tuned_on=tuned_on, failure=failure)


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
        rows=data.rows,
        rows_used=data.rows_used or data.rows,
        features=8,
        outputs=data.outputs,
        splitting=Splitting(),
        design=data.design,
        splits=splits,
        cautions=data.cautions,
    )


def _fill(rows, record, data, method, curves):
    key = dict(zip(("dataset", "backend", "method"), record.cell.name, strict=True))
    rng = np.random.default_rng(zlib.crc32(str(record.cell).encode()))
    width = data.outputs * (2 if method.base == "wb" else 1)
    size = {} if method.base == "estimator" else {"rounds": 100, "trees": 100 * width}
    shares = {"rmse": 1, "mae": 0.8} if data.task == "regression" else {"log_loss": 1, "error": 0.5}
    for split, noise in enumerate(method.noise * rng.permutation(NOISE)):
        row = key | {"split": split, "selected_on": method.select_on, "status": "failed"}
        if record.failure is None:
            row |= {"status": "ok", "at_limit": method.at_limit}
            if method.base != "constant":
                row |= {"trial": 0} | size
                rows["trials"] += [row | it for it in _trials(record.cell, method, width, rng)]
        loss = np.nan if record.failure else method.level * (1 + noise)
        rows["scores"] += [
            row | {"metric": name, "value": loss * it} for name, it in shares.items()
        ]
        costs = {"cpu_seconds": width, "predict_seconds": width / 100, "model_bytes": 9000 * width}
        rows["timings"].append(row | costs | {"step": "refit"})
        for values in product(*method.grid.values()) if method.grid else ():
            settings = dict(zip(method.grid, values, strict=True))
            steps = sum(method.grid[name][::-1].index(it) for name, it in settings.items())
            value = loss * (1 + steps / 10) * (1 + rng.permutation(NOISE)[0] * bool(steps))
            rows["grid"].append(
                key | settings | {"split": split, "metric": record.tuned_on, "value": value}
            )
    if method.base in ("gb", "wb"):
        rows["curves"] += [key | row for row in _curves(width, curves)]


def _trials(cell, method, width, rng):
    """Only the number of leaves bears on the loss. The first trial wins."""
    for trial in range(cell.search.trials):
        leaves, row_sample = (int(rng.integers(2, 65)), rng.uniform(0.5, 1)) if trial else (8, 1.0)
        settings = {
            "shrinkage": 0.1,
            "leaves": leaves,
            "row_sample": row_sample,
            "column_sample": 1.0,
        }
        model = {"leaves": leaves, "width": width, "beta": "R", "tree_shrinkage": 0.05}
        if method.base == "wb":
            settings |= {"beta": "R", "extra_width": width // 2}
        elif method.base == "gb-parallel":
            settings["copies"] = 1
        elif method.base == "estimator":
            settings, model = {}, {}
        loss = method.level * (1 + abs(leaves - 8) / 50)
        yield model | {
            "trial": trial,
            "stage": method.stage,
            "state": "complete",
            "loss": loss,
            "first_fold_loss": loss,
            "seed": 7,
            "settings": json.dumps(settings | ({} if trial else method.settings)),
        }


def _curves(width, sizes):
    """Best at 10 / shrinkage rounds, a slope of -1, under a cap of 2,000 rounds."""
    rounds = np.array([m * 10**power for power in range(4) for m in (1, 2, 5)][:-1])
    for leaves, shrinkage in product(sizes, (0.001, 0.01, 0.1, 1.0)):
        losses = 1.1 - 0.8 * np.exp(-(np.log10(rounds * shrinkage / 10) ** 2) / 3) + shrinkage / 50
        for count, loss in zip(rounds, losses, strict=True):
            yield {"leaves": leaves, "shrinkage": shrinkage, "rounds": count, "folds": 5} | {
                "trees": count * width,
                "loss": loss,
                "loss_low": loss - 0.01,
                "loss_high": loss + 0.01,
                "train_loss": 1 / count if len(sizes) > 1 else None,
                "best": loss == losses.min(),
                "turned": losses[-1] > losses.min(),
            }
