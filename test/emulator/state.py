"""Everything that the service remembers, and what a reset forgets."""

import copy
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from emulator.catalog import Catalog, Project, Result
from emulator.control import ACCESS_ID, ACCESS_SECRET, DEFAULT_SETTINGS, PROJECT, Job, Permission, Request
from emulator.errors import ServiceError
from emulator.faults import FaultRules
from emulator.limits import Limits
from emulator.sessions import TunnelSession


@dataclass
class Key:
    """An access key and what it may not do."""

    secret: str
    token: str = ""
    expired: bool = False
    deny: list[Permission] = field(default_factory=list)

    def require(self, permission: Permission, resource: str) -> None:
        """Refuse the request if the key lacks this permission."""
        if permission in self.deny:
            action = {
                "project": "Read",
                "describe": "Describe",
                "job": "CreateInstance",
                "download": "Download",
                "write": "Update",
            }[permission]
            raise ServiceError(
                "NoPermission",
                f"ODPS-0420095: Access Denied - Authorization Failed [4019], "
                f"You have NO privilege 'odps:{action}' on {{acs:odps:*:{resource}}}.",
            )


@dataclass
class Instance:
    """A job, with what only the service sees of it.

    The tunnel promises no order: it has `shuffled`.
    """

    job: Job
    task: str
    source: str
    started: float = field(default_factory=time.time)
    ended: float = 0
    result: Result = field(default_factory=Result)
    shuffled: pa.Table | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)


class State:
    """`catalog.lock` also guards the sessions.

    `logged` guards the log, and is notified of each entry.
    """

    def __init__(self) -> None:
        self.catalog = Catalog()
        self.logged = threading.Condition()
        self.submitting = threading.Lock()
        self.faults = FaultRules()
        self.instances: dict[str, Instance] = {}
        self.instances_by_guid: dict[str, Instance] = {}
        self.sessions: dict[str, TunnelSession] = {}
        self.deferred: list[Callable[[], None]] = []
        self.reset(keep_data=False)

    def reset(self, keep_data: bool) -> None:
        """Return to the state at start-up."""
        self.faults.clear()
        self.faults.forget_late()
        self.settings = copy.deepcopy(DEFAULT_SETTINGS)
        self.limits = Limits(self.settings)
        self.keys = {ACCESS_ID: Key(ACCESS_SECRET)}
        self.log: list[Request] = []
        if keep_data:
            return
        for instance in list(self.instances.values()):
            instance.stop.set()
        with self.catalog.lock:
            self.catalog.projects = {PROJECT: Project(PROJECT)}
            self.instances = {}
            self.instances_by_guid = {}
            self.sessions = {}
            self.deferred = []

    def now(self) -> float:
        """The service's clock."""
        return time.time() + self.settings["clock_skew"]
