"""The failures that users are told about in plain words, without a traceback."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches


class HarnessError(Exception):
    """Some part of the work failed."""

    exit_status = 1


class ConfigError(HarnessError, ValueError):
    """An argument or a configuration file is wrong, so nothing is fitted."""

    exit_status = 2


class DataError(HarnessError):
    """One dataset cannot be used; the others still run."""


class UnreachableError(DataError):
    """A dataset has no snapshot, and OpenML cannot be reached."""


def without_folders(message: str) -> str:
    """For messages that go into results/, which people share."""
    return re.sub(r"(?<![\w.:/])(?:[A-Z]:)?[/\\](?:[^/\\:'\"\n]+[/\\])+", "", message)


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or the choices."""
    by_folded = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    choices = list(by_folded.values())
    return f"choose from {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}"


def check_known(names: Iterable[str], valid: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in valid:
            raise ConfigError(f"{complaint} {name!r}; {did_you_mean(name, valid)}")
