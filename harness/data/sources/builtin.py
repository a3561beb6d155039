"""The small datasets that ship with scikit-learn, and so need no network."""

from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from harness.data.origin import Origin

if TYPE_CHECKING:
    from harness.data.table import SourceTable


def builtin_origin(name: str) -> Origin:
    return Origin(
        address=["builtin", name],
        revision=version("scikit-learn"),
        source={"builtin": name},
        read=partial(_read, name),
        label=f"scikit-learn's {name}",
    )


def _read(name: str) -> "SourceTable":
    import pyarrow as pa
    from sklearn import datasets

    from harness.data.table import SourceTable

    bunch = getattr(datasets, f"load_{name}")()
    columns = dict(zip(map(str, bunch.feature_names), bunch.data.T, strict=True))
    if bunch.target.ndim == 2:
        targets = dict(zip(bunch.target_names, bunch.target.T, strict=True))
    elif "target_names" in bunch:
        targets = {"target": pa.array(bunch.target_names[bunch.target]).dictionary_encode()}
    else:
        targets = {"target": bunch.target}
    return SourceTable(
        pa.table(columns | targets),
        declares_types=True,
        default_targets=tuple(targets),
        default_task=None if "target_names" in bunch and len(targets) == 1 else "regression",
    )
