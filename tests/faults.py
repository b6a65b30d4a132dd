"""Makes the program's Nth operation go wrong, for every N, through fault_shim.c.

An operation is a write, sync, rename or removal of a file, or a message to a server. The faults:

    fail        it fails once: the disk is full, or the connection drops
    outage      it fails, and so does every later one
    unanswered  a message reaches the server, and then the connection drops
    kill        the process is killed just before it
    interrupt   Ctrl-C comes just before it
    pause       the process stops just before it, until it gets SIGCONT
"""

import contextlib
import itertools
import os
import signal

import support

# Slow sweeps take a sample unless this is set.
EXHAUSTIVE = bool(os.environ.get("TRANSVASE_EXHAUSTIVE"))


class Fault:
    """Pass `env` to a run. With `match`, only the operations count whose call, path or message
    holds that text."""

    def __init__(self, folder, kind, at=1, match=None):
        self.at = at
        self.mark = folder / "fault-mark"
        self.mark.unlink(missing_ok=True)
        self.env = {
            "LD_PRELOAD": str(support.BUILD / "tests/libfault-shim.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_KIND": kind, "FAULT_AT": str(at), "FAULT_MARK": str(self.mark),
            **({"FAULT_MATCH": match} if match else {})}

    @property
    def struck(self):
        return self.mark.is_symlink()


def sweep(folder, kind, match=None, step=1):
    """Yields a fault for operation 1, 2, ..., ending with one that the run does not reach."""
    for at in itertools.count(1, 1 if EXHAUSTIVE else step):
        fault = Fault(folder, kind, at, match)
        yield fault
        if not fault.struck:
            assert at > 1, "no operation was made to fail"
            return


@contextlib.contextmanager
def paused(transvase, *arguments, match, at=1):
    """A run that stands still before an operation. It goes on, and ends, with the block."""
    fault = Fault(transvase.folder, "pause", at, match)
    with transvase.start(*arguments, env=fault.env) as process:
        try:
            event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            assert event.si_code == os.CLD_STOPPED, process.stderr.read()
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.message = process.communicate(timeout=60)[1]
