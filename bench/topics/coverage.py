"""What coverage costs beside prediction, in time and memory, and how quickly a threshold redraws."""

import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Figure, Setting, best_seconds, peak_megabytes
from terminal import open_terminal

COPIES = 10


def write_copies(digits: Path, path: Path) -> float:
    """An IDX file of the digits several times over. Returns its size in MB."""
    pixels = gzip.decompress(digits.read_bytes())[16:]
    sizes = (COPIES * len(pixels) // 784, 28, 28)
    path.write_bytes(b"\0\0\x08\x03" + b"".join(size.to_bytes(4, "big") for size in sizes) + pixels * COPIES)
    return path.stat().st_size / 1e6


def measure(setting: Setting) -> Iterator[Figure]:
    """Time against predict, memory on 100,000 inputs, and a threshold move."""
    model = setting.shared_file("testrnn/mnist_lstm.h5")
    digits = setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz")
    cover, predict = best_seconds([[setting.program, command, model, digits] for command in ("cover", "predict")])
    yield Figure("cover on 10,000 digits, as a share of predict", 100 * cover / predict, "%", 130)
    with tempfile.TemporaryDirectory() as scratch:
        data_size = write_copies(digits, many := Path(scratch) / "many.idx")
        peak = peak_megabytes([setting.program, "cover", model, many])
        yield Figure("cover on 100,000 digits, memory beyond the data", peak - data_size, "MB", 300)
    with open_terminal([setting.program, model, digits, "-e", "view coverage"], (140, 40), False) as terminal:
        terminal.wait_for(b"saturation")
        for metric, downs in (("cell", 0), ("stepwise", 4), ("saturation", 7)):
            for _ in range(downs):
                terminal.press(b"j")
            times = [terminal.press(key) for key in [b"+", b"-"] * 10]
            yield Figure(f"threshold move to redraw, {metric}, median", 1000 * median(times), "ms", 16)
