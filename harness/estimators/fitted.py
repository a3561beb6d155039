"""All that a fit learns, and its form as JSON values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from harness.boosting.backends import get_backend
from harness.boosting.backends.treeless import NoForest
from harness.boosting.beta import Beta
from harness.boosting.losses import Array
from harness.boosting.model import Model, Readout
from harness.estimators.features import Reader
from harness.estimators.targets import Target

_READER = TypeAdapter(Reader)


@dataclass(frozen=True, eq=False)
class Fitted:
    backend: str
    reader: Reader
    target: Target
    model: Model
    validation_loss: Array

    def dump(self) -> dict[str, Any]:
        model, classes = self.model, self.target.classes
        is_beta_fixed = all(beta is model.beta for beta in model.beta_by_round)
        betas = [model.beta] if is_beta_fixed else model.beta_by_round
        return {
            "backend": self.backend,
            "reader": _READER.dump_python(self.reader),
            "task": self.target.task,
            "row_shape": self.target.row_shape,
            "classes": classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes,
            "classes_dtype": classes.dtype.str,
            "has_trees": not isinstance(model.forest, NoForest),
            "forest": model.forest.dump(),
            "rounds": model.rounds,
            "betas": [beta.matrix for beta in betas],
            "start": model.readout.start,
            "scale": model.readout.scale,
            "validation_loss": self.validation_loss,
        }

    @classmethod
    def restore(cls, dumped: Mapping[str, Any]) -> "Fitted":
        backend, trees = get_backend(dumped["backend"]), dumped["forest"]
        forest = backend.restore(trees) if dumped["has_trees"] else NoForest(**trees)
        betas = tuple(Beta(np.array(matrix)) for matrix in dumped["betas"])
        readout = Readout(np.array(dumped["start"]), np.array(dumped["scale"]))
        classes = np.array(dumped["classes"], dtype=dumped["classes_dtype"])
        return cls(
            backend.name,
            _READER.validate_python(dumped["reader"]),
            Target(dumped["task"], tuple(dumped["row_shape"]), classes),
            Model(forest, betas * dumped["rounds"] if len(betas) == 1 else betas, readout),
            np.array(dumped["validation_loss"]),
        )
