"""A model of 50,000 words over 30,000 tokens: memory, growth with the text, and keys while `errors` works."""

import json
import os
import random
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Failed, Figure, Setting
from terminal import open_terminal
from topics.explorer import spread

WORDS, TOKENS, WINDOW, UNITS = 50_000, 30_000, 35, 32
SHAPES = {
    "embedding.weight": (WORDS, UNITS),
    "lstm.weight_ih_l0": (4 * UNITS, UNITS),
    "lstm.weight_hh_l0": (4 * UNITS, UNITS),
    "lstm.bias_ih_l0": (4 * UNITS,),
    "lstm.bias_hh_l0": (4 * UNITS,),
    "decoder.weight": (WORDS, UNITS),
    "decoder.bias": (WORDS,),
}
LOADED, RIGHT, NEXT_INPUT = b"next token", b"l", b"]"


def write_model(path: Path, chance: random.Random) -> Path:
    """PyTorch's usual word model as safetensors, with random weights."""
    header, values = {}, bytearray()
    for name, shape in SHAPES.items():
        count, start = shape[0] * (shape[1] if len(shape) > 1 else 1), len(values)
        values += struct.pack(f"<{count}f", *(chance.random() - 0.5 for _ in range(count)))
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(values)]}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + values)
    return path


def write_files(folder: Path) -> tuple[Path, Path, Path, Path]:
    """The model, its vocabulary, the text, and a tenth of the text."""
    chance = random.Random(0)
    words = [f"w{number}" for number in range(WORDS)]
    vocabulary, whole, tenth = folder / "vocab.txt", folder / "whole.txt", folder / "tenth.txt"
    vocabulary.write_text("\n".join(words))
    text = chance.choices(words, k=TOKENS)
    whole.write_text(" ".join(text))
    tenth.write_text(" ".join(text[: TOKENS // 10]))
    return write_model(folder / "model.safetensors", chance), vocabulary, whole, tenth


def cost(command: Command) -> tuple[float, float]:
    """Processor seconds and peak megabytes, from one run."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise Failed(f"{command[1]} ended with status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def measure(setting: Setting) -> Iterator[Figure]:
    """Each command on a tenth of the text and on all of it, then the explorer."""
    with tempfile.TemporaryDirectory() as folder:
        model, vocabulary, whole, tenth = write_files(Path(folder))
        options = ["--vocab", str(vocabulary), "--head", "all", "--task", "language", "--window", str(WINDOW)]
        for name in "predict", "errors", "cover", "memory":
            few, many = (cost([setting.program, name, model, text, *options]) for text in (tenth, whole))
            yield Figure(f"{name}, processor time", many[0], "s")
            yield Figure(f"{name}, peak resident memory", many[1], "MB", 500)
            yield Figure(f"{name}, time at ten times the tokens", many[0] / few[0], "x", 12)
            yield Figure(f"{name}, memory at ten times the tokens", many[1] / few[1], "x", 10)
        with open_terminal([setting.program, model, whole, *options], (140, 40), true_colour=False) as terminal:
            yield Figure("first screen", 1000 * (terminal.wait_for(LOADED) - terminal.started), "ms", 300)
            yield from spread("next step", [terminal.press(RIGHT) for _ in range(10)], 16)
            yield from spread("next input", [terminal.press(NEXT_INPUT) for _ in range(10)], 100)
            yield Figure("the key e", 1000 * terminal.press(b"e"), "ms", 100)
            yield from spread("next step while errors works", [terminal.press(RIGHT) for _ in range(10)], 50)
