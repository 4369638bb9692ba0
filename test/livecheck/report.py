"""Runs probes, and words their results so that they can be published."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from livecheck.probe import Probe, Skipped
from livecheck.project import Project

ENDPOINTS = ("ODPS_ENDPOINT", "ODPS_TUNNEL_ENDPOINT")
PRIVATE_VARIABLES = {
    "ALIBABA_CLOUD_SECURITY_TOKEN": "<token>",
    "ALIBABA_CLOUD_ACCESS_KEY_SECRET": "<key>",
    "ALIBABA_CLOUD_ACCESS_KEY_ID": "<id>",
    "ODPS_PROJECT_NAME": "<project>",
    "ODPS_SCHEMA_NAME": "<schema>",
    "ODPS_MAXQA_QUOTA": "<quota>",
}

# What the service's messages say about the caller.
PRIVATE_PATTERNS = {
    r"(?i)(?:ALIYUN|RAM|TAOBAO)\$[^\s,'\"\]]+": "<account>",
    r"[\w.+-]+@[\w-]+\.[\w.]+": "<account>",
    r"\b(?:p4|v4)_\d+|(?<=acs:odps:)\d+|(?<=acs:ram::)\d+": "<account>",
    r"\b\d{1,3}(?:\.\d{1,3}){3}\b": "<address>",
    r"(?i)(?<=token=)[^\s&]+": "<token>",
    r"(?s)DebugingInfo.*": "",
}


def endpoint_host(environment: Mapping[str, str], name: str) -> str:
    return urlsplit(environment.get(name, "").strip()).hostname or ""


class Report:
    """Prints each result as it comes."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.passed = self.failed = self.skipped = 0
        self.private = {environment.get(name, "").strip(): mask for name, mask in PRIVATE_VARIABLES.items()}
        for name in ENDPOINTS:
            host = endpoint_host(environment, name)
            if not host.endswith((".aliyun.com", ".aliyun-inc.com")):
                self.private[host] = "<host>"
        self.private.pop("", None)

    def redact(self, text: str) -> str:
        # One value can be part of another, as a project's name is of its host's.
        for value, mask in sorted(self.private.items(), key=lambda item: -len(item[0])):
            text = re.sub(re.escape(value), mask, text, flags=re.IGNORECASE)
        for pattern, mask in PRIVATE_PATTERNS.items():
            text = re.sub(pattern, mask, text)
        return text

    def _print(self, outcome: str, claim: str, detail: str = "") -> None:
        print(f"{outcome:8}{claim}", *self.redact(detail).strip().splitlines(), sep="\n        ", flush=True)

    def add(self, claim: str, problem: str | None) -> None:
        if problem is None:
            self.passed += 1
            self._print("ok", claim)
        else:
            self.failed += 1
            self._print("FAILED", claim, problem)

    def check_server(self, project: Project) -> None:
        findings = "SELECT step, ok, concat_ws(E'\\n', detail, hint) FROM odps_check(%s)"
        for step, ok, detail in project.db.rows(findings, [project.server]):
            if ok is not None:
                self.add(f"odps_check: {step}", None if ok else detail)

    def run(self, project: Project, probes: Iterable[Probe]) -> None:
        for probe in probes:
            if project.db.closed:
                return
            try:
                probe.run(project)
            except Skipped as reason:
                self.skipped += 1
                self._print("skipped", probe.claim, str(reason))
            except Exception as error:
                # A surprising answer can raise anything, and a traceback would not be redacted.
                self.add(probe.claim, f"{type(error).__name__}: {error}")
            else:
                self.add(probe.claim, None)
