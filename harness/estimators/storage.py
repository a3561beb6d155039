"""All that a fit learns, and its file: gzipped JSON, which runs no code when it is read.

Version 2 added the loss, fresh betas, thinned spreads and the rules by which a dataset was read. A
file of version 1 lacks those keys, and means their defaults.
"""

import gzip
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from harness.boosting.backends import get_backend
from harness.boosting.backends.base import NoForest
from harness.boosting.beta import Beta
from harness.boosting.losses import LOSS_FOR_TASK, LOSSES, Array, Loss
from harness.boosting.model import FreshModel, Model, Readout
from harness.errors import HarnessError
from harness.estimators.features import Reader
from harness.estimators.targets import Target
from harness.files import write_atomically

FORMAT = "boosting-harness model"
VERSION = 2

_READER = TypeAdapter(Reader)


class ModelFileError(HarnessError, ValueError):
    """A model cannot be saved, or a file cannot be loaded as one."""


@dataclass(frozen=True, eq=False)
class Fitted:
    backend: str
    reader: Reader
    target: Target
    model: Model
    validation_loss: Array
    choices: dict[str, float]
    """The shrinkage and the share of rows. Version 1 has them only among the parameters."""

    def dump(self) -> dict[str, Any]:
        model, classes = self.model, self.target.classes
        is_beta_fixed = all(beta is model.beta for beta in model.beta_by_round)
        betas = [model.beta] if is_beta_fixed else model.beta_by_round
        return {
            "backend": self.backend,
            "reader": _READER.dump_python(self.reader),
            "loss": _dump_loss(self.target.loss),
            "transform": self.target.transform,
            "task": self.target.task,
            "row_shape": self.target.row_shape,
            "classes": classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes,
            "classes_dtype": classes.dtype.str,
            "has_trees": not isinstance(model.forest, NoForest),
            "forest": model.forest.dump(),
            "rounds": model.rounds,
            "is_fresh": isinstance(model, FreshModel),
            "betas": [beta.matrix for beta in betas],
            "start": model.readout.start,
            "scale": model.readout.scale,
            "validation_loss": self.validation_loss,
            "choices": self.choices,
        }

    @classmethod
    def restore(cls, dumped: Mapping[str, Any]) -> Fitted:
        backend, trees = get_backend(dumped["backend"]), dumped["forest"]
        forest = backend.restore(trees) if dumped["has_trees"] else NoForest(**trees)
        betas = tuple(Beta(np.array(matrix)) for matrix in dumped["betas"])
        readout = Readout(np.array(dumped["start"]), np.array(dumped["scale"]))
        classes = np.array(dumped["classes"], dtype=dumped["classes_dtype"])
        loss = LOSS_FOR_TASK[dumped["task"]]
        if "loss" in dumped:
            loss = LOSSES[dumped["loss"]["name"]](**dumped["loss"]["options"])
        row_shape = tuple(dumped["row_shape"])
        kind = FreshModel if dumped.get("is_fresh") else Model
        return cls(
            backend.name,
            _READER.validate_python(dumped["reader"]),
            Target(dumped["task"], row_shape, classes, loss, dumped.get("transform")),
            kind(forest, betas * dumped["rounds"] if len(betas) == 1 else betas, readout),
            np.array(dumped["validation_loss"]),
            dumped.get("choices", {}),
        )


def _dump_loss(loss: Loss) -> dict[str, Any]:
    if type(loss) is not LOSSES.get(loss.name):
        raise ModelFileError("a model with a loss of your own can only be saved by pickle")
    return {"name": loss.name, "options": vars(loss)}


def write_model_file(path: Path, contents: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **contents}, default=_as_json)
    # With no time stamp, equal models give equal bytes.
    write_atomically({path: gzip.compress(text.encode(), compresslevel=6, mtime=0)})


def read_model_file(path: Path) -> dict[str, Any]:
    compressed = path.read_bytes()
    try:
        contents = json.loads(gzip.decompress(compressed))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise ModelFileError(f"{path} is damaged, or is not a model file ({error})") from None
    if not isinstance(contents, dict) or contents.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a model file")
    if contents.get("version") not in range(1, VERSION + 1):
        raise ModelFileError(
            f"{path} has format version {contents.get('version')!r}, and this release reads only "
            f"versions up to {VERSION}; load it with the release that saved it"
        )
    return contents


def _as_json(value: object) -> Any:
    if isinstance(value, np.random.RandomState):
        return None  # the fit has moved it on, so its state no longer says how the model was made
    if isinstance(value, Loss):
        return _dump_loss(value)
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise ModelFileError(f"a {type(value).__name__} cannot be saved without pickle")
