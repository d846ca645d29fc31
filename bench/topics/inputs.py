"""The Inputs view on a million windows, with the model of the sensor sample."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Setting
from terminal import Terminal, open_terminal
from topics.explorer import DOWN, LOADED, SIZES, UP, spread

WINDOWS, WINDOW = 1_000_000, 48
SAMPLE = Path(__file__).parents[2] / "samples/sensor"
HOME, END, PAGE_DOWN = b"\033OH", b"\033OF", b"\033[6~"
KEYS = ([DOWN] * 3 + [PAGE_DOWN, UP, END, UP, HOME]) * 5


def write_series(path: Path) -> None:
    """The sample's readings over and over, with hours counted from 0."""
    head, *rows = (SAMPLE / "test.csv").read_text().splitlines()
    readings = [row.partition(",")[2] for row in rows]
    lines = (f"{hour},{readings[hour % len(readings)]}\n" for hour in range(WINDOWS + WINDOW))
    path.write_text(head + "\n" + "".join(lines))


def keys(terminal: Terminal, when: str, busy: bool = False) -> Iterator[Figure]:
    """Each key's time to its redraw."""
    yield from spread(f"key to redraw, {when}", list(map(terminal.press_while_busy if busy else terminal.press, KEYS)),
                      16)


def measure(setting: Setting) -> Iterator[Figure]:
    """Key to redraw while the answers fill in and after, and how long a filter and a sort take."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "long.csv"
        write_series(data)
        with open_terminal([setting.program, SAMPLE / "setup.json", data], SIZES[-1], true_colour=True) as terminal:
            terminal.wait_for(LOADED)
            began = time.perf_counter()
            terminal.press(b"Q")
            yield from keys(terminal, "while the answers fill in", busy=True)
            terminal.wait_until_idle()
            yield Figure("all answers", time.perf_counter() - began, "s")
            yield from keys(terminal, "all inputs")
            for name, line, done in [("sort", b"s", b"Sorted"), ("filter", b":filter error > 0.1\r", b"left")]:
                began = time.perf_counter()
                os.write(terminal.descriptor, line)
                yield Figure(name, terminal.wait_for(done) - began, "s")
            terminal.wait_until_idle()
            yield from keys(terminal, "sorted and filtered")
            yield Figure("peak resident memory", terminal.peak_bytes() / 1e6, "MB")
