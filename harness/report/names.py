"""Names of methods, metrics and files, as the report spells them."""

import hashlib
import re
import unicodedata

_METHODS = {"gb": "GB", "wb": "WB"}
_METRICS = {
    "error": "error rate",
    "log_loss": "log loss",
    "auc": "AUC",
    "rmse": "RMSE",
    "mae": "MAE",
}


def method_name(method: str) -> str:
    return _METHODS.get(method, method)


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric)


def printable(text: str) -> str:
    """On one line, without the control characters that SVG forbids and a terminal would obey."""
    return "".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)


def file_stem(name: str) -> str:
    """Safe on any file system, and different for different names even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:40]
    if plain == name:
        return name
    return f"{plain.strip('_') or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
