"""The program on a pseudo-terminal. Times end at the last byte of a redraw; no emulator's painting is in them."""

import fcntl
import os
import select
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Failed, Skipped

PATIENCE = 20.0  # seconds to wait for output that must come
QUIET = 0.05  # seconds of silence that end a redraw
BRIEF = 0.016  # the same while a job redraws 15 times a second


@dataclass(frozen=True)
class Terminal:
    """A running program, and our end of its terminal."""

    descriptor: int
    process: int
    started: float

    def wait_for(self, text: bytes = b"", quiet: float = QUIET) -> float:
        """Read until there is output that holds `text` and it has stopped. Returns when its last byte came."""
        output, last = b"", 0.0
        while True:
            arrived = bool(output) and text in output
            if not select.select([self.descriptor], [], [], quiet if arrived else PATIENCE)[0]:
                if arrived:
                    return last
                raise Failed(f"no redraw with {text!r} came within {PATIENCE:g} s")
            try:
                more = os.read(self.descriptor, 1 << 16)
            except OSError:  # how Linux reports that the other end has closed
                more = b""
            if not more:
                raise Failed(f"the program ended, after writing {output[-300:]!r}")
            output, last = output + more, time.perf_counter()

    def wait_until_idle(self) -> None:
        """Read whatever comes until the program has stopped using the processor."""
        before = -1.0
        while before < (before := self.processor_seconds()):
            while select.select([self.descriptor], [], [], 10 * QUIET)[0]:
                self.wait_for()

    def press(self, key: bytes) -> float:
        """Send a key that changes the screen. Returns the seconds until the redraw is complete."""
        sent = time.perf_counter()
        os.write(self.descriptor, key)
        return self.wait_for() - sent

    def press_while_busy(self, key: bytes) -> float:
        """The same between two redraws of a progress bar, so that the next one is not taken for the key's."""
        self.wait_for(quiet=BRIEF)
        sent = time.perf_counter()
        os.write(self.descriptor, key)
        return self.wait_for(quiet=BRIEF) - sent

    def report(self, name: str) -> str:
        """One of the process's files in /proc."""
        if not Path("/proc/self/status").exists():
            raise Skipped("memory and processor use are read from Linux's /proc")
        return Path(f"/proc/{self.process}/{name}").read_text()

    def peak_bytes(self) -> int:
        """The most memory that has been resident. Unlike getrusage, this leaves out Python's before the exec."""
        return 1024 * int(self.report("status").split("VmHWM:")[1].split()[0])

    def processor_seconds(self) -> float:
        """User and system time so far, over all threads."""
        user, system = self.report("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def open_terminal(command: Sequence[str | Path], size: tuple[int, int], true_colour: bool) -> Iterator[Terminal]:
    """Start a command on an xterm of (columns, rows), away from the user's settings and history."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor" if true_colour else "",
            "NO_COLOR": "",
            "LC_ALL": "C.UTF-8",
            "HOME": home,
            "XDG_CONFIG_HOME": home,
            "XDG_STATE_HOME": home,
        }
        started = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment, start_new_session=True
        )
        os.close(theirs)
        try:
            yield Terminal(ours, child.pid, started)
        finally:
            child.kill()
            child.wait()
            os.close(ours)
