"""How the files of earlier releases become today's objects.

A release that changes what is stored appends one step, which raises the format version, and
writes fixtures for that version with ``tests/persistence/write_fixtures.py``.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

# Step i takes any object's tag and fields from version i + 1 to the next. The values of the
# fields are already built, as today's objects. New parameters need no step if their defaults
# keep the old behaviour.
STEPS: list[Callable[[str, Fields], tuple[str, Fields]]] = []


def format_version() -> int:
    return 1 + len(STEPS)


def migrate(tag: str, fields: Fields, version: int) -> tuple[str, Fields]:
    if tag == "tables":
        fields.setdefault("inference", "viterbi" if fields["transitions"] is None else "forward")
    for step in STEPS[version - 1 :]:
        tag, fields = step(tag, fields)
    return tag, fields
