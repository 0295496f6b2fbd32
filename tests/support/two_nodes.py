"""A real Ray cluster of two one-core nodes. Only ever start it under .ci/offline."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

RAY = [sys.executable, "-m", "ray.scripts.scripts"]
ADDRESS = "127.0.0.1:6379"


class Node:
    def __init__(self, name, *arguments):
        self.log = Path.home() / f"{name}.log"
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [
                    *RAY,
                    "start",
                    "--block",
                    "--num-cpus=1",
                    "--disable-usage-stats",
                    "--object-store-memory=100000000",
                    *arguments,
                ],
                env={**os.environ, "NODE": name, "PYTHONUNBUFFERED": "1"},
                cwd=Path.home(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        while "--block" not in self.log.read_text():
            assert self._process.poll() is None, self.log.read_text()
            time.sleep(0.1)

    def kill(self):
        if self._process.poll() is None:
            for each in [
                psutil.Process(self._process.pid),
                *psutil.Process(self._process.pid).children(recursive=True),
            ]:
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(signal.SIGKILL)
            self._process.wait()


class Cluster:
    def __init__(self, stack):
        self._stack = stack
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
        )
        quick_to_notice = '{"health_check_period_ms": 500, "health_check_failure_threshold": 4, "health_check_initial_delay_ms": 1000}'
        self.add(
            "head",
            "--head",
            "--include-dashboard=false",
            f"--temp-dir={scratch}",
            f"--system-config={quick_to_notice}",
        )

    def add(self, name, *arguments):
        node = Node(name, "--node-ip-address=127.0.0.1", *(arguments or [f"--address={ADDRESS}"]))
        self._stack.callback(node.kill)
        return node


@contextmanager
def head_node():
    if [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] != ["lo"]:
        sys.exit("Run this under .ci/offline, where Ray can reach nothing but loopback.")
    # Without this file, Ray asks cloud metadata addresses which cloud it is in.
    (Path.home() / "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    subprocess.run([*RAY, "get-auth-token", "--generate"], check=True, capture_output=True)
    with ExitStack() as stack:
        yield Cluster(stack)
