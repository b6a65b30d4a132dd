"""Times commands in turn, since a machine's speed drifts, and prints the ratios."""

import contextlib
import mmap
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "bench/peers"
PROGRAM = ROOT / os.environ.get("TRANSVASE_BUILD", "build") / "transvase"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "transvase"
WARM_BYTES = int(os.environ.get("TRANSVASE_WARM_GB", 3)) << 30
MADV_POPULATE_WRITE = 23

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak resident memory of the client side
    cpu_seconds: float = 0

    def __add__(self, later: "Cost") -> "Cost":
        return Cost(self.seconds + later.seconds, max(self.megabytes, later.megabytes),
                    self.cpu_seconds + later.cpu_seconds)


def tool(name: str) -> str:
    folders = [os.environ["PATH"], *(str(folder) for folder in CACHE.glob("*/bin"))]
    path = shutil.which(name, path=os.pathsep.join(folders))
    if path is None:
        sys.exit(f"{name} is not installed; `make bench` installs it where micromamba is present")
    return path


def measure(command: Command, folder: Path | None = None, status: int = 0,
            **environment: str) -> Cost:
    """Runs a command that must end with `status`. GNU time keeps our memory out of the peak."""
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        done = subprocess.run([tool("time"), "-f", "%M %U %S", "-o", usage.name, *command],
                              cwd=folder, env=os.environ | environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - started
        if done.returncode != status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        kilobytes, user, system = map(float, usage.read().split()[-3:])
        return Cost(seconds, kilobytes / 1024, user + system)


def warmed(side: Callable[[], Cost]) -> Cost:
    """A virtual machine's host takes back idle memory, and whoever touches it first waits."""
    if WARM_BYTES > 0:
        with mmap.mmap(-1, WARM_BYTES, flags=mmap.MAP_PRIVATE) as memory:
            memory.madvise(mmap.MADV_HUGEPAGE)
            memory.madvise(MADV_POPULATE_WRITE)
    return side()


def compare(label: str, rounds: int, ours: Callable[[], Cost],
            **peers: Callable[[], Cost]) -> None:
    """Prints median costs, and the median of each round's ratio of a peer's time to ours."""
    runs = [[warmed(side) for side in (ours, *peers.values())] for _ in range(rounds)]

    def summary(side: int) -> str:
        seconds = statistics.median(run[side].seconds for run in runs)
        return f"{seconds:.3f} s, {max(run[side].megabytes for run in runs):.0f} MB"

    cells = [label, summary(0)]
    for side, name in enumerate(peers, 1):
        ratio = statistics.median(run[side].seconds / run[0].seconds for run in runs)
        cells.append(f"{name.replace('_', ' ')}: {summary(side)}, {ratio:.2f}x")
    print(" | ".join(cells), flush=True)


@contextlib.contextmanager
def ram_folder() -> Iterator[Path]:
    """For output: the peers do not sync their files, and on a RAM disk ours costs nothing."""
    with tempfile.TemporaryDirectory(prefix="transvase-bench-", dir="/dev/shm") as folder:
        yield Path(folder)


def empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


@contextlib.contextmanager
def servers() -> Iterator[Callable[[str], str]]:
    """Yields a function from "postgres", "mysql" or "mongo" to a new database's URL."""
    script = ["/usr/bin/python3", str(ROOT / "tests/servers.py")]
    with tempfile.TemporaryDirectory(prefix="transvase-servers-") as folder:
        os.chmod(folder, 0o711)
        environment = os.environ | {"TRANSVASE_SERVERS": folder}

        def new_database(kind: str) -> str:
            return subprocess.check_output([*script, "url", kind], env=environment,
                                           text=True).strip()

        try:
            yield new_database
        finally:
            subprocess.run([*script, "stop"], env=environment, check=True)
