"""What the classifier and the regressor share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from joblib import cpu_count
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.boosting.backends.base import Features, Rowset
from harness.boosting.beta import BetaFunction
from harness.boosting.loop import Start
from harness.boosting.losses import Array, Loss
from harness.boosting.spec import COUNT, FitSpec, Rule, check_rules, is_whole, one_of, optional
from harness.data.dataset import Encoding
from harness.errors import ConfigError
from harness.estimators.features import Reader, as_table, fit_reader
from harness.estimators.storage import Fitted, ModelFileError, read_model_file, write_model_file
from harness.estimators.targets import Target, read_weights
from harness.estimators.training import Training, common_unit

_RULES: dict[str, Rule] = {
    "random_state": optional(
        "a RandomState or a whole number from 0 to 2**32 - 1",
        lambda v: isinstance(v, np.random.RandomState) or is_whole(v, 0, 2**32 - 1),
    ),
    "early_stopping_rounds": optional(*COUNT),
    "n_jobs": optional("a whole number other than 0", lambda v: is_whole(v) and v != 0),
    "categories": one_of(*get_args(Encoding)),
}
"""For the parameters that are not fields of `FitSpec`, which checks its own."""


class WideBoosting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """Boosting whose raw scores are start + F(X) beta, for q tree outputs F and a q x d beta.

    Parameters
    ----------
    backend : "xgboost", "lightgbm" or "sklearn"
    shrinkage : each tree's learning rate. A round adds up the steps of q trees. None
        chooses it by cross-validation, or under early stopping takes 0.1 d / q.
    rounds : how many times q trees are grown.
    leaves : the most terminal nodes in a tree.
    extra_width : q - d. Below 0, beta is narrow. None is 8, or 0 for a fresh beta.
    beta : "I", "In", "R", "Rn" or "stacked"; "fresh" for a new one in every round; a function
        of q, d and a numpy Generator; or a (q, d) array, which overrides `extra_width`. None is
        "fresh", or "I" if `extra_width`, `beta_shrinkage` or a monotone constraint is given.
    start : "prior" for the best constant, or "zero".
    backend_params : the library's own parameters, which win over those here. The sklearn back
        end also takes {"estimator": regressor}, to boost that in place of trees.
    random_state : seeds beta and the trees.
    row_sample, column_sample : the shares of rows and columns that a tree sees. None is all
        the rows, unless the cross-validation that chooses the shrinkage also chooses 0.7.
    leaf_rows : the least size of a leaf, in rows. XGBoost weighs them by a typical hessian.
    l2 : the L2 penalty on a leaf's value. The sklearn back end has none.
    loss : None for squared error or log loss; "poisson", "huber" or "quantile"; or a `Loss`.
    rescale_beta : scale beta so that its trees see hessians as large as plain boosting's.
    beta_shrinkage : beta's own learning rate; 0 keeps it fixed.
    early_stopping_rounds : stop after this many rounds with no gain on `eval_set`, keep the best.
    n_jobs : threads; None leaves the number to OpenMP.
    categories : "native", "one-hot" or "codes".

    Attributes
    ----------
    beta_ : (q, d), as of the last round kept. If fresh, every round's, one below another.
    intercept_, target_scale_ : (d,) each. The raw scores are
        `intercept_ + transform(X) @ beta_ * target_scale_`, and the scale is 1 unless there are
        several regression targets.
    shrinkage_, row_sample_ : as given or chosen.
    rounds_ : how many rounds were kept.
    validation_loss_ : the loss on `eval_set` after each round that was grown.
    """

    _fitted: Fitted

    def __init__(
        self,
        backend: str = FitSpec.backend,
        shrinkage: float | None = FitSpec.shrinkage,
        rounds: int = FitSpec.rounds,
        leaves: int = FitSpec.leaves,
        extra_width: int | None = FitSpec.extra_width,
        beta: str | BetaFunction | ArrayLike | None = FitSpec.beta,
        start: Start = FitSpec.start,
        backend_params: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        row_sample: float | None = FitSpec.row_sample,
        column_sample: float = FitSpec.column_sample,
        leaf_rows: int | None = FitSpec.leaf_rows,
        l2: float | None = FitSpec.l2,
        loss: str | Loss | None = FitSpec.loss,
        rescale_beta: bool = FitSpec.rescale_beta,
        beta_shrinkage: float = FitSpec.beta_shrinkage,
        early_stopping_rounds: int | None = None,
        n_jobs: int | None = None,
        categories: Encoding = "native",
    ) -> None:
        self.backend = backend
        self.shrinkage = shrinkage
        self.rounds = rounds
        self.leaves = leaves
        self.extra_width = extra_width
        self.beta = beta
        self.start = start
        self.backend_params = backend_params
        self.random_state = random_state
        self.row_sample = row_sample
        self.column_sample = column_sample
        self.leaf_rows = leaf_rows
        self.l2 = l2
        self.loss = loss
        self.rescale_beta = rescale_beta
        self.beta_shrinkage = beta_shrinkage
        self.early_stopping_rounds = early_stopping_rounds
        self.n_jobs = n_jobs
        self.categories = categories

    @abstractmethod
    def _describe_target(self, y: Any, spec: FitSpec) -> Target: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None, eval_set: Any = None) -> Self:
        """`eval_set` is one pair (X, y), which is scored after every round and never trained on."""
        if self.__sklearn_is_fitted__():
            del self._fitted  # a failed fit must not leave the previous model in use
        table = validate_data(self, as_table(X), skip_check_array=True)
        spec = self._spec()
        target = self._describe_target(y, spec)
        encoded_y = target.encode(y, len(table))

        rows, weights = np.arange(len(table)), None
        if sample_weight is not None:
            weights = read_weights(sample_weight, len(table))
            rows = np.flatnonzero(weights)  # weightless rows must not shape the bins either
            encoded_y, weights = np.asfortranarray(encoded_y[rows]), weights[rows]
        reader, features = fit_reader(table, rows, self.categories, spec.library_params)
        held_out, held_out_y = self._read_eval_set(eval_set, reader, target)

        rowset = Rowset(features, reader.encoder.categorical, held_out)
        training = Training(spec, target.task, rowset, encoded_y, weights, self._threads)
        if self.early_stopping_rounds is None:
            training = training.with_defaults_chosen()
        model, losses = training.run(held_out_y, self.early_stopping_rounds)
        reader = reader.thinned(model.forest)
        return self._adopt(Fitted(spec.backend, reader, target, model, losses, training.choices))

    def transform(self, X: Any) -> Array:
        """The embedding F(X), (n, q)."""
        features, model = self._features(X), self._fitted.model
        return model.embed(features).astype(np.float64) * common_unit(model.readout)

    def shap_values(self, X: Any) -> Array:
        """(n, columns + 1), with a last axis of d if the raw scores have one.

        The extra column is the base value, so that each row sums to its raw score.
        """
        features = self._features(X)
        values = self._fitted.model.contributions(features)
        by_column = self._fitted.reader.by_column(values[:, :-1], axis=1)
        return self._shaped(np.concatenate([by_column, values[:, -1:]], axis=1))

    @property
    def feature_importances_(self) -> Array:
        """Each input column's share of the gain of all splits."""
        check_is_fitted(self)
        try:
            gains = self._fitted.reader.by_column(self._fitted.model.forest.gains())
        except NotImplementedError as error:
            raise AttributeError(f"no feature_importances_: {error}") from None
        return gains / (gains.sum() or 1.0)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole file or nothing, with no pickle."""
        check_is_fitted(self)
        if self._base_model is not None:
            raise ModelFileError("a model that boosts an `estimator` can only be saved by pickle")
        params = self.get_params(deep=False)
        if callable(self.beta):  # code is not saved, so the matrix that it gave stands for it
            params["beta"] = self._fitted.model.beta_by_round[0].matrix
        contents = {
            "estimator_type": get_tags(self).estimator_type,
            "params": params,
            "feature_names": getattr(self, "feature_names_in_", None),
            "fitted": self._fitted.dump(),
        }
        write_model_file(Path(path), contents)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        contents, loaded = read_model_file(Path(path)), cls()
        if (saved_type := contents.get("estimator_type")) != get_tags(loaded).estimator_type:
            raise ModelFileError(f"{path} holds a {saved_type}, not a {cls.__name__}")
        try:
            loaded.set_params(**contents["params"])._adopt(Fitted.restore(contents["fitted"]))
            if isinstance(contents["params"].get("loss"), dict):  # it was an object, not a name
                loaded.loss = loaded._fitted.target.loss
            if (names := contents["feature_names"]) is not None:
                loaded.feature_names_in_ = np.array(names, dtype=object)
        except Exception as error:  # each library has its own type for a model it cannot parse
            raise ModelFileError(f"{path} is damaged: {error!r}") from error
        return loaded

    def _spec(self) -> FitSpec:
        params = self.get_params(deep=False)
        check_rules(_RULES, params)
        if not is_whole(seed := params["random_state"]):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        if self.backend_params is None:
            params["backend_params"] = {}
        return FitSpec(seed=int(seed), **{k: v for k, v in params.items() if k not in _RULES})

    def _adopt(self, fitted: Fitted) -> Self:
        model = fitted.model
        self._fitted = fitted
        self._n_features_out = model.beta.width
        self.n_features_in_ = len(fitted.reader.schema.columns)
        self.beta_ = model.beta.matrix.copy()
        self.intercept_ = model.readout.start.copy()
        self.target_scale_ = model.readout.scale / common_unit(model.readout)
        self.shrinkage_ = fitted.choices.get("shrinkage", self.shrinkage)
        self.row_sample_ = fitted.choices.get("row_sample", self.row_sample)
        self.rounds_ = model.rounds
        self.validation_loss_ = fitted.validation_loss
        return self

    def _read_eval_set(
        self, eval_set: Any, reader: Reader, target: Target
    ) -> tuple[Features, Array] | tuple[None, None]:
        match eval_set:
            case None if self.early_stopping_rounds is None:
                return None, None
            case None:
                raise ConfigError("early_stopping_rounds needs fit(..., eval_set=(X, y))")
            case [(X, y)] | (X, y) if not isinstance(X, tuple):  # the libraries take a list
                features = self._read(X, reader)
                return features, target.encode(y, len(features))
        raise ConfigError("eval_set must be one pair (X, y)")

    def _read(self, X: Any, reader: Reader) -> Features:
        table = reader.schema.select(as_table(X))
        return reader.features(validate_data(self, table, reset=False, skip_check_array=True))

    def _features(self, X: Any) -> Features:
        check_is_fitted(self)
        return self._read(X, self._fitted.reader)

    def _scores(self, X: Any) -> Array:
        features = self._features(X)
        return self._fitted.model.scores(features)

    def _staged_scores(self, X: Any) -> Iterator[Array]:
        features = self._features(X)
        return self._fitted.model.staged_scores(features)

    def _shaped(self, per_output: Array) -> Array:
        """Drop the last axis where one raw score stands for a y that is a vector."""
        target = self._fitted.target
        return per_output[..., 0] if target.outputs == 1 and not target.row_shape else per_output

    @property
    def _threads(self) -> int:
        """At 0 the libraries leave the count to OpenMP, and so to OMP_NUM_THREADS."""
        jobs = int(self.n_jobs or 0)
        return jobs if jobs >= 0 else max(1, cpu_count() + 1 + jobs)

    @property
    def _base_model(self) -> Any:
        params = self.backend_params
        return params.get("estimator") if isinstance(params, Mapping) else None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags, base_model = super().__sklearn_tags__(), self._base_model
        tags.input_tags.sparse = True
        if isinstance(base_model, BaseEstimator):
            tags.input_tags.allow_nan = get_tags(base_model).input_tags.allow_nan
        else:
            tags.input_tags.allow_nan = True
        return tags
