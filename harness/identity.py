"""Hashes and seeds that depend on content and names, never on time, order or process."""

import hashlib
import json


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(value: object) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def derive_seed(*names: str | int) -> int:
    """A seed for one named purpose, small enough for every library's signed 32-bit field."""
    return int(digest(names)[:8], 16) >> 1
