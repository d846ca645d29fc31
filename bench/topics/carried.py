"""Carried state on 100,000 inputs: what the first pass costs, and how long keys take during it and after it."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Setting, best_seconds, peak_megabytes, report_of
from terminal import Terminal, open_terminal
from topics.explorer import DOWN, LOADED, UP, spread
from topics.scale import write_noise

INPUTS, STEPS, FEATURES = 100_000, 10, 4
JUMPS = range(90_000, 20_000, -7_777)
LAYERS = "lstm:128,dense:2"  # 102 MB of states, so not all are kept


def jump(terminal: Terminal, index: int) -> float:
    """Seconds from Enter to the redraw, for an input that needs no job."""
    terminal.press(b":")
    os.write(terminal.descriptor, b"input %d" % index)
    terminal.wait_for()
    return terminal.press(b"\r")


def measure(setting: Setting) -> Iterator[Figure]:
    """The explorer first, then predict with and without the state."""
    with tempfile.TemporaryDirectory() as folder:
        data = write_noise(Path(folder, "x.idx"), (INPUTS, STEPS, FEATURES), 255)
        labels = write_noise(Path(folder, "y.idx"), (INPUTS,), 2)
        model = Path(folder, "model.safetensors")
        training = ["--layers", LAYERS, "--range", "0:64", "--epochs", "1", "--state", "carry"]
        report_of([setting.program, "train", data, "--labels", labels, *training, "--out", model])
        with open_terminal([setting.program, model, data], (140, 40), true_colour=False) as terminal:
            yield Figure("first screen", 1000 * (terminal.wait_for(LOADED) - terminal.started), "ms", 300)
            yield from spread("key during the first pass", [terminal.press(key) for key in [DOWN, UP] * 5], 16)
            terminal.wait_until_idle()
            yield Figure("first pass, processor time", terminal.processor_seconds(), "s")
            yield from spread("jump after it", [jump(terminal, index) for index in JUMPS], 16)
            yield Figure("peak resident memory", terminal.peak_bytes() / 1e6, "MB", 120)
        with open_terminal([setting.program, model, data, "--state=reset"], (140, 40), true_colour=False) as terminal:
            terminal.wait_for(LOADED)
            terminal.wait_until_idle()
            yield from spread("jump with --state reset", [jump(terminal, index) for index in JUMPS], 16)
        predict: list[str | Path] = [setting.program, "predict", model, data, "--threads", "1"]
        tenth = [*predict, "--range", f"0:{INPUTS // 10}"]
        carried, reset, whole = best_seconds([tenth, [*tenth, "--state", "reset"], predict], rounds=1)
        yield Figure("predict on one thread, carried against reset", carried / reset, "x")
        yield Figure("predict, ten times the inputs", whole / carried, "x", 12)
        yield Figure("predict, peak resident memory", peak_megabytes(predict), "MB", 120)
