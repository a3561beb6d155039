"""A finished study as rows of the tables in results/."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from harness.config.plan import FLOOR
from harness.config.space import Range
from harness.identity import canonical_json
from harness.sweep.metrics import metrics_for
from harness.sweep.step import Outcome
from harness.sweep.study import Study, StudyResult
from harness.sweep.trial import Trial

Row = dict[str, Any]

TURNED_BY = 0.9
"""A curve that reached its cap had turned if its best round lies before this share of it."""


def study_rows(
    study: Study, result: StudyResult, curves: Mapping[float, Outcome]
) -> dict[str, list[Row]]:
    tables = {
        "scores": _scores(study, result),
        "trials": (_trial(study, trial) for trial in result.trials if study.cell.base != FLOOR),
        "curves": _curves(study, result, curves),
        "blocks": (
            {"metric": metric, "block": block, "value": value}
            for metric, values in result.test.blocks.items()
            for block, value in enumerate(values)
        ),
        "timings": _timings(result, curves),
    }
    return {name: [_key(study) | row for row in rows] for name, rows in tables.items()}


def failed_rows(study: Study) -> dict[str, list[Row]]:
    row = _key(study) | {"selected_on": study.cell.selection.select_on, "status": "failed"}
    return {"scores": [row | {"metric": metric} for metric in metrics_for(study.method)]}


def _key(study: Study) -> Row:
    dataset, backend, method = study.cell.name
    return {"dataset": dataset, "backend": backend, "method": method, "split": study.split}


def _model(study: Study, trial: Trial) -> Row:
    shape = study.method.shape(trial.proposal.settings)
    if shape.width is None or trial.state == "diverged":
        return asdict(shape)
    return asdict(shape) | {"rounds": trial.rounds, "trees": trial.rounds * shape.width}


def _scores(study: Study, result: StudyResult) -> Iterator[Row]:
    winner = _model(study, result.best) | {
        "trial": None if study.cell.base == FLOOR else result.winner,
        "selected_on": study.cell.selection.select_on,
        "at_limit": " ".join(_limits(study, result.best)) or None,
        "status": "ok",
    }
    for metric, value in result.test.metrics.items():
        yield winner | {"metric": metric, "value": value}


def _limits(study: Study, winner: Trial) -> Iterator[str]:
    settings: dict[str, Any] = winner.proposal.settings
    for name, dimension in study.space.items() if study.trials > 1 else ():
        if isinstance(dimension, Range) and (end := dimension.limit_at(settings[name])):
            yield f"{name}={end}"
    unturned = sum(not _has_turned(fold) for fold in winner.folds)
    if study.method.shape(settings).width and 2 * unturned >= len(winner.folds):
        yield "rounds=high"


def _has_turned(fit: Outcome) -> bool:
    return fit.ending != "capped" or fit.rounds <= TURNED_BY * fit.rounds_grown


def _trial(study: Study, trial: Trial) -> Row:
    model, proposal = _model(study, trial), trial.proposal
    losses = {"loss": trial.loss, "first_fold_loss": trial.folds[0].loss}
    grown = sum(fold.rounds_grown for fold in trial.folds)
    return (
        model
        | ({} if trial.state == "diverged" else {k: _rounded(v) for k, v in losses.items()})
        | {
            "trial": proposal.number,
            "state": trial.state,
            "stage": proposal.stage,
            "folds": len(trial.folds),
            "trees_grown": model["width"] and grown * model["width"],
            "seed": proposal.seed,
            "settings": canonical_json(proposal.settings),
        }
    )


def _curves(study: Study, result: StudyResult, curves: Mapping[float, Outcome]) -> Iterator[Row]:
    width = study.method.shape(result.best.proposal.settings).width or 1
    for shrinkage, fit in curves.items():
        for rounds, loss in fit.curve if fit.ending != "diverged" else ():
            yield {
                "shrinkage": shrinkage,
                "rounds": rounds,
                "trees": rounds * width,
                "loss": _rounded(loss),
                "best": rounds == fit.rounds,
                "turned": _has_turned(fit),
            }


def _timings(result: StudyResult, curves: Mapping[float, Outcome]) -> Iterator[Row]:
    steps: list[tuple[str, int | None, list[Outcome]]] = [
        *(("trial", trial.proposal.number, trial.folds) for trial in result.trials),
        ("refit", None, [result.test]),
        ("curves", None, list(curves.values())),
    ]
    for step, trial, fits in steps:
        if fits:
            yield {
                "step": step,
                "trial": trial,
                "cpu_seconds": round(sum(fit.cpu_seconds for fit in fits), 4),
                "tree_seconds": round(sum(fit.tree_seconds for fit in fits), 4),
            }


def _rounded(loss: float) -> float:
    return float(f"{loss:.8g}")
