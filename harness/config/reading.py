"""From a TOML file to a validated object, or to a message that names the file and the key."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from charset_normalizer import from_bytes
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from harness.errors import ConfigError, did_you_mean

OTHER_ENCODINGS = ["utf_16", "cp1252"]
"""Left open, the detector takes some Windows-1252 files for Korean."""

IN_TOML_TERMS = {
    "tuple_type": "Input should be a list in square brackets",
    "dict_type": "Input should be a table",
    "model_type": "Input should be a table",
}
"""Where pydantic's message would speak of Python's types."""


class Table(BaseModel):
    """A TOML table: frozen, and closed to unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {did_you_mean(key, cls.model_fields)}")
        return given

    def updated(self, changes: Mapping[str, Any], where: str) -> Self:
        """A validated copy with some keys changed."""
        kept = {key: getattr(self, key) for key in self.model_fields_set}
        return validate(type(self), kept | dict(changes), where)


def detect_text(content: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None if it is not UTF-8, UTF-16 or Windows-1252."""
    try:
        # Valid UTF-8 is no accident, however unlikely the detector finds rare characters.
        return content.decode("utf-8-sig"), "utf_8"
    except UnicodeDecodeError:
        found = from_bytes(content, cp_isolation=OTHER_ENCODINGS).best()
        return None if found is None else (str(found), found.encoding)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        found = detect_text(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    if found is None:
        raise ConfigError(f"{path}: not a text file; save it as UTF-8")
    text, _ = found
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Spelt as Python would, a line shows what the eye misses, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + repr(text.split("\n")[int(place[1]) - 1][:80]) if place else ""
        raise ConfigError(f"{path}: not valid TOML: {error}{line}") from error


def validate[TableT: Table](table: type[TableT], given: object, where: str) -> TableT:
    """Build `table` from parsed TOML; `where` names the file and the entry in any message."""
    try:
        return table.model_validate(given)
    except ValidationError as error:
        raise ConfigError("\n".join(f"{where}: {line}" for line in _describe(error))) from None


def _describe(error: ValidationError) -> Iterator[str]:
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "value_error":
            message = problem["msg"].removeprefix("Value error, ")
        elif problem["type"] == "missing":
            message = "this key is required"
        else:
            expected = IN_TOML_TERMS.get(problem["type"], problem["msg"])
            message = f"{expected}, not {problem['input']!r}"
        yield f"{key}: {message}" if key else message
