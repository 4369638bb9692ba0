"""What a probe is, and the ways in which one ends other than by passing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psycopg

if TYPE_CHECKING:
    from livecheck.project import Project

Run = Callable[["Project"], None]


class Mismatch(Exception):
    """The service did not behave as the extension assumes."""


class Skipped(Exception):
    """The claim cannot be tried on this project.  The message says why."""


@dataclass(frozen=True)
class Probe:
    """One claim, and a function that raises if it is false."""

    claim: str
    run: Run


def probe_list() -> tuple[list[Probe], Callable[[str], Callable[[Run], None]]]:
    """An empty list, and a decorator that adds a function to it under a claim."""
    probes: list[Probe] = []
    return probes, lambda claim: lambda run: probes.append(Probe(claim, run))


def expect(found: object, *allowed: object) -> None:
    if found not in allowed:
        raise Mismatch(f"expected {' or '.join(f'{each!r:.300}' for each in allowed)}, found {found!r:.300}")


def refusal(action: Callable[[], object]) -> psycopg.Error:
    """The error that the action must raise."""
    try:
        found = action()
    except psycopg.Error as error:
        return error
    raise Mismatch(f"expected an error, found {found!r:.300}")
