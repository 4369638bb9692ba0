"""The client with which tests steer a running emulator. It needs only the standard library.

Every request to the service has an operation name, by which the log and fault rules select it.
Patterns are globs, and `|` separates alternatives.

    project.get  tenant.get  tunnel.route  schema.list  schema.get  maxqa.connect
    table.get  table.extended  table.list  table.batch  partition.list  partition.get
    job.submit  job.status  job.tasks  job.result  job.source  job.progress  job.stop
    download.create  download.reload  download.read        (a table)
    result.create  result.reload  result.read              (a job's rows)
    upload.create  upload.block  upload.reload  upload.commit
    upsert.create  upsert.flush  upsert.reload  upsert.commit  upsert.abort
    unknown

Rows cross as plain values: bool, int, float; str for text (bytes if it is not UTF-8) and for
decimals; bytes for BINARY; an int for DATE (days), DATETIME (ms), TIMESTAMP, TIMESTAMP_NTZ and
INTERVAL_DAY_TIME (ns), INTERVAL_YEAR_MONTH (months); a list for ARRAY and STRUCT; a list of [key,
value] for MAP. A partition is written `ds=1,hh=2`.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from http.client import HTTPConnection
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import urlsplit

PROJECT = "demo"
ACCESS_ID = "emulatorAccessId"
ACCESS_SECRET = "emulatorAccessSecret"
CONTROL_PATH = "/_control/"

FaultKind = Literal[
    "reset",  # drop the connection without acting
    "stall",  # send nothing for `seconds`, or until release(), then act
    "stall_body",  # act, send the body up to `at`, and stall likewise
    "cut",  # act, and drop the connection at byte `at` of the body
    "short",  # act, and send a well-framed body that ends at byte `at`, or after `records` rows
    "flip",  # flip a bit at byte `at` of the reply's body, or of a block or flush
    "error",  # answer `code` and `message` with `status` (by default the code's own) without acting
    "html",  # answer a gateway's HTML page with `status` (by default 502) without acting
    "reply",  # answer `body` with `status` (by default 200) without acting
    "lost_reply",  # act, then drop the connection or, if `status` is set, answer that error
    "late",  # drop the connection, and act just before that session's commit, or at release()
    "expire",  # expire the request's session first
    "reroute",  # move the upsert session's slots first, so that the request gets 308
]
Permission = Literal[
    "project",  # reading the project and its properties
    "describe",  # reading and listing tables and partitions
    "job",  # submitting jobs
    "download",  # table downloads, and job results outside the limited mode
    "write",  # uploads and upserts
]


class Settings(TypedDict, total=False):
    """The service's behaviour. `DEFAULT_SETTINGS` has the values after a reset."""

    page_size: int  # most entries in a page of any listing
    latency: float  # seconds added to each request
    speed: float  # bytes a second for each request's body, either way; 0 for no limit
    job_delay: float  # seconds for which a job runs before it acts
    long_poll: float  # seconds for which `instancestatus` is held
    clock_skew: float  # seconds by which the service's clock is ahead
    rate_limits: bool  # the service's limits on sessions, blocks and commits
    clock_speed: float  # how much faster than real time those limits' windows pass
    slots: int  # most reads, blocks and flushes in flight; 0 for no limit
    max_blocks: int  # block ids in an upload session
    initiating_polls: int  # replies of `initiating` to a download session created with asyncmode
    committing_polls: int  # replies of `committing` to an upsert commit
    upsert_idle: float  # seconds without a request after which an upsert session expires
    hasher: str  # `default` or `legacy`
    region: str  # the only region that V4 signatures may name; empty for any
    signatures: list[str]  # accepted schemes, of `v2` and `v4`
    routed_address: str  # the answer to tunnel routing; empty for the emulator's own
    maxqa_quotas: list[str]  # names of the interactive quotas
    tunnel_quotas: list[str]  # names of the transfer quotas
    response_encoding: str  # the Content-Encoding of downloads whatever was asked; empty to obey the client
    raw_size: bool  # whether downloads offer and obey `raw_size`
    pad_char: bool  # whether downloads pad CHAR values
    honour_overwrite: bool  # false acts as an old server, which ignores `overwrite`
    honour_guid: bool  # whether a second job with the same Guid is the first one
    defer_checks: bool  # keep blocks and flushes unread until settle(), for benchmarks


DEFAULT_SETTINGS = Settings(
    page_size=1000,
    latency=0,
    speed=0,
    job_delay=0,
    long_poll=5,
    clock_skew=0,
    rate_limits=False,
    clock_speed=1,
    slots=0,
    max_blocks=20000,
    initiating_polls=1,
    committing_polls=1,
    upsert_idle=120,
    hasher="default",
    region="",
    signatures=["v2", "v4"],
    routed_address="",
    maxqa_quotas=[],
    tunnel_quotas=[],
    response_encoding="",
    raw_size=True,
    pad_char=False,
    honour_overwrite=True,
    honour_guid=True,
    defer_checks=False,
)


@dataclass
class Fault:
    """A rule that spoils requests.

    It matches by `op`, and by `match`, a substring of the decoded path and query. It fires at the
    `nth` match and the `times` - 1 that follow (0 for all that follow) or, if `probability` is set,
    at random. `at` is a byte offset, counted from the end if negative, or as a float a fraction of
    the body.
    """

    kind: FaultKind
    op: str = "*"
    match: str = ""
    nth: int = 1
    times: int = 1
    probability: float = 0
    seed: int = 0
    code: str = ""
    message: str = "injected fault"
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    seconds: float = 60
    at: int | float = 0.5
    records: int | None = None


@dataclass
class Request:
    """An entry of the log, made when the request arrives.

    `status` stays 0 until, and unless, it is answered.
    """

    op: str
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    service: str  # `rest` or `tunnel`
    connection: int  # the same number for requests on one TCP connection
    request_id: str
    started: float  # time.time()
    finished: float = 0
    access_id: str = ""
    status: int = 0
    code: str = ""
    fault: str = ""
    bytes_in: int = 0
    bytes_out: int = 0
    rows: int = 0  # sent or received
    replayed: bool = False  # the body came from the cache


@dataclass
class Job:
    """A SQL instance. `scanned` lists what it is billed for, as `table` or `table/ds=1,hh=2`."""

    id: str
    project: str
    sql: str
    settings: dict[str, str]
    status: str  # Running, Success, Failed or Cancelled
    result: str
    rows: int
    scanned: list[str]
    maxqa: bool
    stop_requested: bool


@dataclass
class Session:
    """A tunnel session."""

    id: str
    kind: str  # download, result, upload or upsert
    table: str  # or the job's id
    partition: str
    status: str
    overwrite: bool
    blocks: dict[str, int]  # rows by block id


@dataclass
class Flushed:
    """One record of an upsert session. `value_columns` are the column ids of a partial update."""

    bucket: int
    operation: str  # U or D
    values: list[Any]
    value_columns: list[int]


class ControlError(Exception):
    """The emulator refused a control call."""


def dumps(value: object) -> bytes:
    """JSON that can carry bytes."""
    return json.dumps(value, default=lambda raw: {"$hex": raw.hex()}).encode()


def loads(text: bytes) -> Any:
    """The inverse of `dumps`."""
    return json.loads(text, object_hook=lambda item: bytes.fromhex(item["$hex"]) if "$hex" in item else item)


class Control:
    """Steers the emulator at `endpoint`, by default the sandbox's.

    A table is `name` or `project[.schema].name`.
    """

    def __init__(self, endpoint: str | None = None) -> None:
        self.endpoint = endpoint or os.environ["ODPS_ENDPOINT"]

    def _call(self, method: str, /, **arguments: object) -> Any:
        connection = HTTPConnection(urlsplit(self.endpoint).netloc)
        try:
            connection.request("POST", CONTROL_PATH + method, dumps(arguments))
            response = connection.getresponse()
            body = response.read()
        finally:
            connection.close()
        if response.status != 200:
            raise ControlError(body.decode())
        return loads(body)

    def reset(self, keep_data: bool = False) -> None:
        """Forget faults, settings, keys and the log and, unless `keep_data`, all but an empty project `demo`."""
        self._call("reset", keep_data=keep_data)

    def configure(self, **settings: Unpack[Settings]) -> None:
        """Change some settings."""
        self._call("configure", settings=settings)

    def requests(self, op: str = "*") -> list[Request]:
        """The log, in order of arrival."""
        return [Request(**entry) for entry in self._call("requests", op=op)]

    def wait_for(self, op: str, count: int = 1, timeout: float = 30) -> None:
        """Block until the log holds `count` such requests, answered or not."""
        self._call("wait_for", op=op, count=count, timeout=timeout)

    def clear_log(self) -> None:
        """Empty the log."""
        self._call("clear_log")

    def inject(self, kind: FaultKind, op: str = "*", **rule: Any) -> None:
        """Add a rule; the keywords are the fields of `Fault`.

        Log entries that it spoils have `fault` set.
        """
        self._call("inject", rule=asdict(Fault(kind, op, **rule)))

    def clear_faults(self) -> None:
        """Remove all rules, and drop the connections of stalled requests."""
        self._call("clear_faults")

    def release(self) -> None:
        """Let stalled requests go on, and deliver late ones."""
        self._call("release")

    def add_key(
        self,
        access_id: str,
        secret: str,
        token: str = "",
        expired: bool = False,
        deny: Sequence[Permission] = (),
    ) -> None:
        """Add or replace a key, which may be `ACCESS_ID`. With `token` it is an STS key."""
        self._call(
            "add_key",
            access_id=access_id,
            secret=secret,
            token=token,
            expired=expired,
            deny=list(deny),
        )

    def project(
        self,
        name: str = PROJECT,
        schemas: Sequence[str] = (),
        properties: dict[str, str | None] | None = None,
    ) -> None:
        """Create or change a project.

        Naming any schema turns schemas on; a property of None is removed.
        """
        self._call("project", name=name, schemas=list(schemas), properties=properties or {})

    def start_tls(self, certificate_file: str, key_file: str, host: str = "localhost") -> tuple[str, str]:
        """Also listen with TLS, and return the project and tunnel endpoints, both under the name `host`."""
        rest, tunnel = self._call("start_tls", certificate_file=certificate_file, key_file=key_file, host=host)
        return rest, tunnel

    def sql(self, text: str, project: str = PROJECT, settings: dict[str, str] | None = None) -> list[list[Any]]:
        """Run a script at once, with full scans allowed and no trace in the log, and return its rows."""
        return list(self._call("sql", text=text, project=project, settings=settings or {}))

    def create_tables(
        self,
        names: str | Sequence[str],
        columns: str,
        partitioned_by: str = "",
        primary_key: Sequence[str] = (),
        properties: dict[str, str] | None = None,
        kind: str = "MANAGED_TABLE",
    ) -> None:
        """Create or replace tables without SQL.

        Columns read `id bigint, g geography`: any type name will do.
        """
        self._call(
            "create_tables",
            names=[names] if isinstance(names, str) else list(names),
            columns=columns,
            partitioned_by=partitioned_by,
            primary_key=list(primary_key),
            properties=properties or {},
            kind=kind,
        )

    def override(self, table: str, **metadata: object) -> None:
        """Make a table's metadata say otherwise.

        The keys are `size`, `recordNum`, `PartitionSize`, `PartitionRecordCount` (None leaves one
        out), `HasRowAccessPolicy` and `masked`, a list of columns. The last two also refuse table
        downloads.
        """
        self._call("override", table=table, metadata=metadata)

    def insert(self, table: str, rows: Sequence[Sequence[Any]], partitions: str | Sequence[str] = "") -> None:
        """Append these rows, which may be none, to each of the partitions, creating those that are missing."""
        specs = [partitions] if isinstance(partitions, str) else list(partitions)
        self._call("insert", table=table, rows=list(rows), partitions=specs)

    def copy(self, source: str, target: str, times: int = 1, partitions: Sequence[str] = ("",)) -> None:
        """Append an unpartitioned table's rows to each of the target's partitions, at no cost in time or memory."""
        self._call("copy", source=source, target=target, times=times, partitions=list(partitions))

    def rows(self, table: str, partition: str | None = None) -> list[list[Any]]:
        """The committed rows of one partition, or of all with their key values appended as text."""
        return list(self._call("rows", table=table, partition=partition))

    def partitions(self, table: str) -> dict[str, int]:
        """The row count of each partition; an unpartitioned table has one, named by the empty string."""
        return dict(self._call("partitions", table=table))

    def jobs(self) -> list[Job]:
        """The jobs submitted since the last reset, oldest first."""
        return [Job(**entry) for entry in self._call("jobs")]

    def sessions(self, kind: str = "*") -> list[Session]:
        """The tunnel sessions created since the last reset, oldest first."""
        return [Session(**entry) for entry in self._call("sessions", kind=kind)]

    def flushed(self, session_id: str) -> list[Flushed]:
        """The records that an upsert session has received, in order of arrival."""
        return [Flushed(**entry) for entry in self._call("flushed", session_id=session_id)]

    def expire_sessions(self) -> None:
        """Expire every open session."""
        self._call("expire_sessions")

    def settle(self) -> None:
        """Check and apply the commits that `defer_checks` put off. Raises if one is bad."""
        self._call("settle")

    def checksum(self, table: str) -> tuple[int, int]:
        """The row count of all partitions, and a hash of their data columns that ignores order."""
        count, total = self._call("checksum", table=table)
        return count, total

    def process_id(self) -> int:
        """The emulator's process."""
        return int(self._call("process_id"))
