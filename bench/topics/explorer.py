"""How quick and how light the explorer is, on testRNN's MNIST model with the 10,000 test digits."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Figure, Setting
from terminal import open_terminal

SIZES = [(80, 24), (140, 40)]
STARTS = 9
IDLE_SECONDS = 3
RIGHT, LEFT, DOWN, UP = b"\033OC", b"\033OD", b"\033OB", b"\033OA"
# Steps, units, inputs and layers. Each key changes the screen, wherever the round before left the cursor.
KEYS = ([RIGHT] * 5 + [LEFT] * 2 + [DOWN] * 2 + [UP, b"]", b"\t"]) * 4
LOADED = b"read-out"  # a title in the Step view, which is drawn only once there is a trace


def spread(name: str, seconds: list[float], limit: float) -> Iterator[Figure]:
    """The median and the worst of some times, against a limit in milliseconds."""
    yield Figure(f"{name}, median", 1000 * median(seconds), "ms", limit)
    yield Figure(f"{name}, worst of {len(seconds)}", 1000 * max(seconds), "ms", limit)


def first_screen(command: list[Path]) -> float:
    """Seconds from starting the program to the last byte of the Step view."""
    with open_terminal(command, SIZES[-1], true_colour=False) as terminal:
        return terminal.wait_for(LOADED) - terminal.started


def idle_share(command: list[Path]) -> float:
    """The share of one core that an untouched explorer takes."""
    with open_terminal(command, SIZES[-1], true_colour=False) as terminal:
        terminal.wait_for(LOADED)
        terminal.wait_until_idle()
        before = terminal.processor_seconds()
        time.sleep(IDLE_SECONDS)
        return (terminal.processor_seconds() - before) / IDLE_SECONDS


def measure(setting: Setting) -> Iterator[Figure]:
    """First screen, key to redraw, peak memory and idle use."""
    command = [
        setting.program,
        setting.shared_file("testrnn/mnist_lstm.h5"),
        setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz"),
    ]
    yield from spread("first screen", [first_screen(command) for _ in range(STARTS)], 100)
    peak = 0
    for size, true_colour in itertools.product(SIZES, [False, True]):
        with open_terminal(command, size, true_colour) as terminal:
            terminal.wait_for(LOADED)
            screen = f"{size[0]}x{size[1]}, {'true colour' if true_colour else '256 colours'}"
            yield from spread(f"key to redraw, Step, {screen}", [terminal.press(key) for key in KEYS], 16)
            yield from spread(f"key to redraw, Map, {screen}", [terminal.press(key) for key in [b"2", *KEYS]], 16)
            peak = max(peak, terminal.peak_bytes())
    yield Figure("peak resident memory", peak / 1e6, "MB", 100)
    yield Figure(f"processor use over {IDLE_SECONDS} idle seconds", 100 * idle_share(command), "%", 0)
