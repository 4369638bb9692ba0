"""Which fault, if any, a request meets, and the requests that faults are holding back."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from emulator.control import Fault

ABANDON_CHECK_SECONDS = 0.25


def matches(name: str, patterns: str) -> bool:
    """Whether `name` fits one of the globs, which `|` separates."""
    return any(fnmatchcase(name, pattern) for pattern in patterns.split("|"))


def offset(fault: Fault, size: int) -> int:
    """The place of the fault's byte in a body."""
    at = int(fault.at * size) if isinstance(fault.at, float) else fault.at
    return max(0, min(at if at >= 0 else size + at, size - 1))


def flip_bit(fault: Fault, body: bytes) -> bytes:
    """The body with one bit changed."""
    if not body:
        return body
    at = offset(fault, len(body))
    return body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]


@dataclass
class _Rule:
    fault: Fault
    dice: random.Random
    seen: int = 0

    def fires(self, op: str, target: str) -> bool:
        fault = self.fault
        if not matches(op, fault.op) or fault.match not in target:
            return False
        self.seen += 1
        if fault.probability:
            return self.dice.random() < fault.probability
        return self.seen >= fault.nth and (not fault.times or self.seen < fault.nth + fault.times)


class FaultRules:
    """The rules in force."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._rules: list[_Rule] = []
        self._late: list[tuple[str, Callable[[], object]]] = []
        self._releases = 0
        self._clears = 0

    def add(self, fault: Fault) -> None:
        """Add a rule."""
        with self._changed:
            self._rules.append(_Rule(fault, random.Random(fault.seed)))

    def clear(self) -> None:
        """Remove all rules and end all stalls."""
        with self._changed:
            self._rules = []
            self._clears += 1
            self._changed.notify_all()

    def pick(self, op: str, target: str) -> Fault | None:
        """Count the request against every rule, and return the first that fires."""
        with self._changed:
            fired = [rule.fault for rule in self._rules if rule.fires(op, target)]
        return fired[0] if fired else None

    def stall(self, seconds: float, abandoned: Callable[[], bool]) -> None:
        """Wait for the time or for `release`.

        Raises ConnectionError if the client leaves or the rules are cleared.
        """
        deadline = time.monotonic() + seconds
        with self._changed:
            releases, clears = self._releases, self._clears
            while self._releases == releases and (remaining := deadline - time.monotonic()) > 0:
                self._changed.wait(min(remaining, ABANDON_CHECK_SECONDS))
                if self._clears != clears or abandoned():
                    raise ConnectionError("the stalled request was given up")

    def postpone(self, session_id: str, deliver: Callable[[], object]) -> None:
        """Keep a request to be delivered late."""
        with self._changed:
            self._late.append((session_id, deliver))

    def deliver_late(self, session_id: str | None = None) -> None:
        """Deliver the postponed requests of one session, or all."""
        with self._changed:
            due = [entry for entry in self._late if session_id in (None, entry[0])]
            self._late = [entry for entry in self._late if entry not in due]
        for _, deliver in due:
            deliver()

    def forget_late(self) -> None:
        """Drop the postponed requests undelivered."""
        with self._changed:
            self._late = []

    def release(self) -> None:
        """Let stalled requests go on, and deliver the postponed ones."""
        with self._changed:
            self._releases += 1
            self._changed.notify_all()
        self.deliver_late()
