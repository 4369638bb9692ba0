"""Runs libFuzzer, with AddressSanitizer and UBSan, on the targets: as many at a time as there are cores.

A target runs inside a single-user backend of a throwaway cluster. Its corpus is kept in build/fuzz/TARGET, and an
input that fails is left beside it; pass that to --replay to run it alone.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from fuzz.module import build, install
from fuzz.seeds import SEEDS
from support.cluster import Cluster
from support.installation import Postgres
from support.paths import BUILD
from support.process import give_to_server, run, server_identity

RESULTS = BUILD / "fuzz"
LIMITS = ["-max_len=4096", "-timeout=120", "-rss_limit_mb=2048", "-malloc_limit_mb=256"]
ASAN = "detect_leaks=0:detect_stack_use_after_return=0"


def backend(cluster: Cluster, data_dir: Path, statements: list[str]) -> subprocess.CompletedProcess[str]:
    runtime = run("clang", f"-print-file-name=libclang_rt.asan-{platform.machine()}.so").strip()
    starter = build(cluster, "start_asan.so", libfuzzer=True)
    return subprocess.run(
        [cluster.bindir / "postgres", "--single", "-D", data_dir, "postgres"],
        input="\n".join(statements) + "\n",
        capture_output=True,
        text=True,
        errors="replace",
        cwd=cluster.directory,
        env=cluster.postgres.server_environment() | {"LD_PRELOAD": f"{runtime} {starter}", "ASAN_OPTIONS": ASAN},
        **server_identity(),
    )


def fuzz(cluster: Cluster, seconds: int, replay: Path | None, target: str) -> bool:
    """Work in a directory that the server may write, and bring the results back."""
    kept = RESULTS / target
    kept.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(SEEDS[target]()):
        (kept / f"seed-{i}").write_bytes(seed)
    work = cluster.scratch()
    corpus = give_to_server(shutil.copytree(kept, work / target, copy_function=shutil.copyfile))
    inputs = shutil.copyfile(replay, work / replay.name) if replay else corpus
    arguments = ["fuzz", *LIMITS, f"-max_total_time={seconds}", f"-artifact_prefix={work}/{target}-", str(inputs)]
    data_dir = cluster.scratch() / "data"  # a single-user backend has its cluster to itself
    run("cp", "-a", cluster.data_dir, data_dir)
    started = os.times().children_user
    statements = ["SET log_min_messages = error;", f"CALL fuzz_forever('{target}', ARRAY{arguments});"]
    done = backend(cluster, data_dir, statements)
    shutil.rmtree(kept)
    shutil.copytree(work, RESULTS, dirs_exist_ok=True)

    summary = re.search(r"^#(\d+)\s+DONE\s+cov: (\d+)", done.stderr, re.MULTILINE)
    if done.returncode == 0 and summary:
        spent = f"{seconds} s ({os.times().children_user - started:.0f} s of processor time)"
        print(f"{target}: {int(summary[1]):,} executions in {spent}, {summary[2]} edges, no finding", flush=True)
        return True
    report = [line for line in done.stderr.splitlines() if not re.match(r"#\d+\s", line)]
    print(f"{target}:", *report[-80:], sep="\n", flush=True)
    return done.returncode == 0 and "\nExecuted " in done.stderr


def main() -> int:
    parser = argparse.ArgumentParser(prog="test/fuzz/run", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(SEEDS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="targets to run at a time")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(SEEDS):
        parser.error(f"there is no target {unknown.pop()}")

    with tempfile.TemporaryDirectory(prefix="odps-fuzz-") as directory:
        cluster = Cluster.create(give_to_server(Path(directory)) / "main", Postgres.find())
        setup = backend(cluster, cluster.data_dir, install(cluster, libfuzzer=True))
        if setup.returncode != 0 or "ERROR" in setup.stderr:
            sys.exit(setup.stderr)
        with ProcessPoolExecutor(options.jobs) as pool:
            passed = list(pool.map(partial(fuzz, cluster, options.seconds, options.replay), options.targets or SEEDS))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
