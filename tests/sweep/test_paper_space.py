"""The replay and the audit search the paper's ranges, whatever our own defaults become."""

from math import exp

import pytest

from harness.config.plan import Request, make_plan
from harness.runner.preparing import prepare

PENALTY, LEAST_HESSIAN, SHARE = (exp(-16), exp(2)), (exp(-16), exp(5)), (0.5, 1)
BOTH = {"shrinkage": (exp(-7), 1), "column_sample": SHARE, "extra_width": (0, 15)}
RANGES = {
    "xgboost": BOTH
    | {
        "max_depth": (1, 10),
        "row_sample": SHARE,
        "colsample_bylevel": SHARE,
        "min_child_weight": LEAST_HESSIAN,
        "reg_alpha": PENALTY,
        "reg_lambda": PENALTY,
        "gamma": PENALTY,
    },
    "lightgbm": BOTH
    | {
        "leaves": (2, round(exp(7)) + 1),
        "min_data_in_leaf": (1, round(exp(6))),
        "min_sum_hessian_in_leaf": LEAST_HESSIAN,
        "lambda_l1": PENALTY,
        "lambda_l2": PENALTY,
    },
}


@pytest.mark.parametrize("backend", RANGES)
@pytest.mark.parametrize("experiment", ["paper", "audit"])
def test_the_searched_ranges_are_the_papers(experiment, backend):
    request = Request(datasets=("digits",), backends=(backend,), methods=("wb",))
    work = prepare(make_plan(experiment, None, request), check_memory=False)
    space = next(study.space for study in work.studies if study.cell.method == "wb")
    searched = {name: it for name, it in space.items() if len(it.extremes) > 1}

    assert searched.pop("beta").extremes == ("R", "I", "R", "In")
    assert searched.keys() == RANGES[backend].keys()
    for name, it in searched.items():
        ends = (it.low, it.high) if hasattr(it, "low") else (min(it.extremes), max(it.extremes))
        assert ends == pytest.approx(RANGES[backend][name], rel=1e-5), name
