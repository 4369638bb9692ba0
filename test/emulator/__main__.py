"""Start the emulator on free loopback ports, print its environment, and serve until SIGTERM."""

import argparse
import os
import socket
import sys
import threading

from emulator.control import ACCESS_ID, ACCESS_SECRET, PROJECT


def exit_at_end_of_input() -> None:
    """End the process when whoever holds the other end of standard input is gone."""
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    """Listen first and load the service afterwards: early clients wait in the backlog, so start-up costs nothing."""
    parser = argparse.ArgumentParser(prog="python -m emulator", description=__doc__)
    parser.add_argument("--watch-stdin", action="store_true", help="also exit when standard input is closed")
    if parser.parse_args().watch_stdin:
        threading.Thread(target=exit_at_end_of_input, daemon=True).start()

    rest, tunnel = (socket.create_server(("127.0.0.1", 0), backlog=1024) for _ in range(2))
    print(f"ODPS_ENDPOINT=http://127.0.0.1:{rest.getsockname()[1]}/api")
    print(f"ODPS_TUNNEL_ENDPOINT=http://127.0.0.1:{tunnel.getsockname()[1]}")
    print(f"ODPS_PROJECT_NAME={PROJECT}")
    print(f"ALIBABA_CLOUD_ACCESS_KEY_ID={ACCESS_ID}")
    print(f"ALIBABA_CLOUD_ACCESS_KEY_SECRET={ACCESS_SECRET}", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    from emulator.service import serve

    serve(rest, tunnel)


main()
