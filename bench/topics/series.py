"""How time and memory grow at ten times the rows of a table of interleaved series with gaps."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Figure, Setting, report_of

from topics.scale import growth

SERIES, ROWS, GAP_EVERY = 50, 50_000, 997
OPTIONS = ["--group=store", "--gaps=skip", "--window=96", "--labels=sales", "--normalise=zscore", "--threads=1"]


def write_table(path: Path, rows: int) -> Path:
    """A wave for each store, a time after a time."""
    with path.open("w", encoding="ascii") as file:
        file.write("time,store,sales\n")
        for row in range(rows):
            time, store = divmod(row, SERIES)
            sales = f"{store + math.sin(time / 4):.4f}" if (row + 1) % GAP_EVERY else ""
            file.write(f"{time},store{store},{sales}\n")
    return path


def measure(setting: Setting) -> Iterator[Figure]:
    """Opening the table, and predicting on it with a model small enough that the windows would show."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        usual, larger = write_table(scratch / "usual.csv", ROWS), write_table(scratch / "larger.csv", 10 * ROWS)
        model = scratch / "model.safetensors"
        report_of([setting.program, "train", usual, *OPTIONS, "--range=0:64", "--epochs=1", "--layers=gru:4,dense:1",
                   f"--out={model}"])
        for name in ("info", "predict"):
            command: Command = [setting.program, name, model]
            yield from growth(f"{name}, {ROWS:,} rows of {SERIES} series", [*command, usual, *OPTIONS],
                              {"rows": [*command, larger, *OPTIONS]})
