"""Two ranks with only a network between them."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import pytest

import support
from cluster import jobs

# Stands in for ssh, and gives the far side a name of its own.
AGENT = """#!/bin/sh
shift
exec nsenter --target {pid} --net --uts sh -c "$*"
"""


@contextlib.contextmanager
def namespace():
    """A process that holds a new one, which ends with it."""
    with subprocess.Popen(["unshare", "--net", "--uts", "cat"], stdin=subprocess.PIPE) as holder:
        while holder.poll() is None and Path(f"/proc/{holder.pid}/comm").read_text() != "cat\n":
            time.sleep(0.01)
        yield holder.pid


def inside(pid, *command, **options):
    return subprocess.run(["nsenter", "--target", str(pid), "--net", "--uts", *map(str, command)],
                          check=True, stdout=subprocess.PIPE, text=True, timeout=60,
                          **options).stdout


def test_rows_cross_between_network_namespaces(transvase):
    jobs.require_mpi()
    if subprocess.run(["unshare", "--net", "--uts", support.tool("ip"), "link", "add", "type",
                       "veth"], capture_output=True).returncode != 0:
        pytest.skip("making network namespaces needs rights that this user lacks")
    expected = jobs.stock_example(transvase)
    with namespace() as near, namespace() as far:
        inside(near, "ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire",
               "netns", far)
        for number, pid in enumerate([near, far], 1):
            inside(pid, "sh", "-ec", f"hostname side{number}; ip link set lo up; "
                   f"ip address add 10.77.0.{number}/24 dev wire; ip link set wire up")
        agent = transvase.write("agent", AGENT.format(pid=far))
        agent.chmod(0o755)
        transvase.write("hosts", "10.77.0.1 slots=1\n10.77.0.2 slots=1\n")
        environment = support.environment({
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + jobs.NO_LEAKS,
            "OMPI_MCA_plm_rsh_agent": str(agent), "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_pml": "ob1"})
        for command in ["distribute", "query"]:
            shown = inside(near, support.PROGRAM, "cluster", command, "-n", 2, "--hostfile",
                           "hosts", cwd=transvase.folder, env=environment)
        [received] = [int(line.split()[1])
                      for line in inside(far, "cat", "/proc/net/dev").splitlines()
                      if "wire" in line]
    assert f"{len(expected)} rows" in shown and all(name in shown for _, name, _ in expected)
    assert received > 2000 * 8
