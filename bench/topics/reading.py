"""How long large tables and texts take to open, and in how much memory."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from crafted import MB, noisy_rows, repeat, write
from harness import Command, Figure, Setting, best_seconds, peak_megabytes

SIZE = 100 * MB
SAMPLES = Path(__file__).parents[2] / "samples"
COLUMNS = ("temperature", "humidity", "sunlight")


def measure(setting: Setting) -> Iterator[Figure]:
    """`info` reads every number, and cuts every text into tokens."""
    rows = noisy_rows(len(COLUMNS), 4)
    objects = "".join(json.dumps(dict(zip(COLUMNS, map(float, row.split(b","))))) + "\n" for row in rows.split())
    heading, reviews = (SAMPLES / "reviews/test.csv").read_bytes().split(b"\n", 1)
    series = [str(SAMPLES / "sensor/model.safetensors"), "--window=48"]
    for name, model, file, pieces in (
        ("numbers in CSV", series, "a.csv", [",".join(COLUMNS).encode() + b"\n", *repeat(rows, SIZE)]),
        ("numbers in JSON Lines", series, "a.jsonl", [*repeat(objects.encode(), SIZE)]),
        ("sentences in CSV", ["--sample=reviews"], "a.csv", [heading + b"\n", *repeat(reviews, SIZE)]),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            command: Command = [setting.program, "info", *model, write(Path(scratch) / file, pieces)]
            yield Figure(f"opening {SIZE // MB} MB of {name}", best_seconds([command], 3)[0], "s")
            yield Figure("    peak memory", peak_megabytes(command), "MB")
