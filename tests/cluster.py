"""A Ray cluster of two nodes on 127.0.0.1."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.namespaces import with_empty_disk
from tests.server import free_port, serving

HOLD_A_CLUSTER = """
import json, os, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for name, options in ("head", {"ray_client_server_port": int(sys.argv[1])}), ("second", {}):
    os.environ["NODE"] = name
    node = cluster.add_node(num_cpus=1, include_dashboard=False, **options)
[raylet] = node.all_processes["raylet"]
print(json.dumps({"address": cluster.address, "second_node": raylet.process.pid}), flush=True)
sys.stdin.read()
"""


@contextmanager
def running(hidden):
    """Its nodes see an empty folder in place of `hidden`."""
    # The home holds sockets, so its path must be short.
    with tempfile.TemporaryDirectory(prefix="ray") as home, serving(lambda body: (200, {})) as sink:
        environment = os.environ | {
            "HOME": home,
            "GRPC_ENABLE_FORK_SUPPORT": "0",  # its handlers can abort the ray:// server's forks
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps to loopback, on Linux too
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": sink.url,  # Ray still reports that they are off
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "300",
            "RAY_worker_niceness": "0",  # or the other tests starve its workers
        }
        # Without this file, it asks the clouds' metadata servers which cloud it is on.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        command = with_empty_disk(
            hidden, 'exec "$@"', sys.executable, "-c", HOLD_A_CLUSTER, port := free_port()
        )
        pipe = subprocess.PIPE
        with psutil.Popen(command, env=environment, cwd=home, stdin=pipe, stdout=pipe) as holder:
            try:
                facts = json.loads(next(line for line in holder.stdout if line.startswith(b"{")))
                yield SimpleNamespace(
                    home=Path(home), environment=environment, from_afar=f"ray://127.0.0.1:{port}", **facts
                )
            finally:
                kill_with_children(holder.pid)


def kill_with_children(pid):
    parent = psutil.Process(pid)
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
