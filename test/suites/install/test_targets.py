"""Targets that could reach a real project stop early, with a message, when their settings are wrong."""

import os
import subprocess

from support.paths import ROOT


def make(*arguments, **changes):
    environment = {name: value for name, value in (os.environ | changes).items() if value}
    command = ["make", "-s", "-C", ROOT, *arguments]
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_installcheck_runs_only_in_the_sandbox(emulator):
    done = make("--dry-run", "installcheck", SANDBOX_DIR="")
    assert done.returncode != 0 and 'run "make test"' in done.stderr


def test_livecheck_names_a_malformed_endpoint(emulator):
    done = make("livecheck", "ARGS=maxqa", ODPS_TUNNEL_ENDPOINT="http://[127.0.0.1")
    assert done.returncode != 0 and "ODPS_TUNNEL_ENDPOINT is not a URL" in done.stderr
    assert emulator.requests() == []
