"""The one exception that is meant for users, and refusals that several commands share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any


class HandforgeError(Exception):
    """A problem that the user can fix. Its message names the cause and is shown without a traceback."""


def differences(old: dict[str, Any], new: dict[str, Any], table: str = "") -> Iterator[str]:
    """In words, why a job with the settings `new` cannot resume one with `old`."""
    for key in old | new:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from differences(was, now, f"{table}{key}.")
        elif was != now:
            yield f"{table}{key} was {_shown(was)} and is now {_shown(now)}"


def _shown(value: Any) -> str:
    if isinstance(value, list) and value:
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, dict) and "sha256" in value:
        return f"{value['name']} ({str(value['sha256'])[:8]})"
    return "not set" if value in (None, []) else str(value)


def refuse_overwriting(out: Path, *inputs: Path | None) -> None:
    if out.is_dir():
        raise HandforgeError(f"{out} is a folder")
    for path in inputs:
        if path is not None and (
            out.resolve() == path.resolve() or (out.exists() and path.exists() and out.samefile(path))
        ):
            raise HandforgeError(f"writing {out} would write over {path}")
