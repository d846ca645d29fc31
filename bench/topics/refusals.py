"""What it costs to refuse the largest files that break a limit, each as late in the file as it can."""

import os
import random
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from crafted import MB, Pieces, noisy_rows, npy_header, onnx_model, repeat, state_dict, write
from harness import Failed, Figure, Setting

MOST_MEGABYTES, MOST_SECONDS = 1000, 10
LARGE, LARGE_PACKED = 485 * MB, 395 * MB  # just within the limits on text
SERIES, TEXTS, MODEL = "predict --sample sensor", "predict --sample reviews", "info"
TRAIN = "train --out=unused.safetensors"
TRAIN_TEXT = f"{TRAIN} --vocab-size=100 --layers=embedding:8,lstm:8,dense:2 --labels=label"
WIDE_ROW = b"1," * 1_100_000 + b"\n"
SENTENCE = "a fine film , though the café scenes drag on and on".encode() * 4
# What it is, the command, the file's name and contents, and words from the refusal.
Case = tuple[str, str, str, Pieces, str]


def tables() -> Iterator[Case]:
    """Rows that are sound until the last."""
    rows = noisy_rows(8, 6)
    yield "CSV, last row too wide", SERIES, "a.csv", [*repeat(rows, LARGE), WIDE_ROW], "columns"
    yield "the same in gzip", SERIES, "a.csv.gz", [*repeat(rows, LARGE_PACKED), WIDE_ROW], "columns"
    yield "the same in UTF-16", SERIES, "a.csv", [
        *repeat(rows.decode().encode("utf-16le"), LARGE), WIDE_ROW.decode().encode("utf-16le")], "columns"
    yield "the same with the most rows and cells", SERIES, "a.csv", [
        *repeat(b"1," * 4 + b"10," * 5 + b"1\n", LARGE), WIDE_ROW], "columns"
    yield "the same with every cell quoted", SERIES, "a.csv", [
        *repeat(b'"0.5",' * 19 + b'"1"\r\n', LARGE), WIDE_ROW], "columns"
    yield "CSV, a quote open to the end", SERIES, "a.csv", [b'a,b\n1,"', *repeat(rows, LARGE), b'"\n'], "bytes"
    yield "Windows-1252 in gzip that grows", SERIES, "a.csv.gz", repeat(b"\x80" * 999 + b"\n", LARGE_PACKED), "UTF-8"
    keys = "{" + ",".join(f'"{key}":1' for key in range(5000)) + "}"
    row = b'{"time":"2024-03-05T14:00","load":0.123456,"heat":12.5,"note":"\\u00e9"}\n'
    yield "JSON Lines, last row with too many keys", SERIES, "a.jsonl", [*repeat(row, LARGE), keys.encode()], "keys"
    dense, deep = b'{"a":[1,[2,3]],"b":1,"c":2,"d":3,"e":4,"f":5,"g":6}\n', b'{"a":' + b"[" * 300
    yield "JSON Lines, last row too deep", SERIES, "a.jsonl", [*repeat(dense, LARGE), deep], "levels of JSON"
    yield "the same in gzip", SERIES, "a.jsonl.gz", [*repeat(dense, LARGE_PACKED), deep], "levels of JSON"


def texts() -> Iterator[Case]:
    """Texts that are sound until the last, or too many for their length."""
    book, row = b"film " * 2_100_000, b'"' + SENTENCE + b'",1\n'
    yield "lines, last text too long", TEXTS, "a.txt", [*repeat(SENTENCE + b"\n", LARGE), book], "bytes"
    yield "CSV, last text too long", TEXTS, "a.csv", [b"review,sentiment\n", *repeat(row, LARGE), book + b",1"], "bytes"
    yield "CSV, too many ids at the last text's length", TRAIN_TEXT, "a.csv", [
        b"text,label\n", *repeat(row, LARGE), b"film " * 400 + b",1"], "ids once padded"


def arrays() -> Iterator[Case]:
    """Compressed, since others are mapped and never read."""
    noise = random.Random(0).randbytes(20_000) + bytes(MB - 20_000)
    yield "10 GB of zeros in gzip", SERIES, "a.gz", [npy_header(10, 10), 10_000 * MB], "unpacked"
    yield "3 GB in gzip that claims 1.9", SERIES, "a.gz", [
        npy_header(19 * MB, 50, 2), *repeat(noise, 3000 * MB)], "unpacked"
    yield "1.2 GB in .npz, too many steps", f"{TRAIN} --layers=lstm:8,dense:2", "a.npz", [
        npy_header(600, 2 * MB, 1), *repeat(noise, 1200 * MB)], "steps"


def models() -> Iterator[Case]:
    """A large embedding comes before the fault."""
    stack: dict[str, tuple[int, ...]] = {"embedding.weight": (5 * MB, 100)}
    for cell in range(65):
        stack |= {f"rnn.weight_ih_l{cell}": (2, 2 if cell else 100), f"rnn.weight_hh_l{cell}": (2, 2)}
    yield "2 GB of safetensors, too many layers", MODEL, "a.safetensors", state_dict(stack), "recurrent layers"
    yield "ONNX, too many weights", MODEL, "a.onnx", onnx_model(5 * MB, 100, 10), "weights"
    yield "1 GB of ONNX, too many ids", MODEL, "a.onnx", onnx_model(17 * MB, 15, 10), "ids"
    yield "1 GB of ONNX, too many layers", MODEL, "a.onnx", onnx_model(2500000, 100, 10, 65), "recurrent layers"
    yield "1 GB of ONNX, too many elements", MODEL, "a.onnx", onnx_model(2500000, 100, 10000, copies=99), "elements"
    nodes = onnx_model(2500000, 100, 10, padding=repeat(b"\x0a\x00", 900 * MB))
    yield "1.9 GB of ONNX, half of it nodes", MODEL, "a.onnx", nodes, "its weights"


def refuse(command: list[str | Path], words: str) -> tuple[float, float]:
    """The peak megabytes and the processor seconds of a command that must be refused for a limit."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (6 * MOST_SECONDS,) * 2)  # in case it is not refused
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != 1 or f"{words}, the limit" not in said:
        raise Failed(f"expected the limit on {words}: {said.strip()}")
    return usage.ru_maxrss * 1024 / MB, usage.ru_utime + usage.ru_stime


def measure(setting: Setting) -> Iterator[Figure]:
    """Needs 1 GB of disk."""
    for kind in (tables, texts, arrays, models):
        for name, command, file, pieces, words in kind():
            with tempfile.TemporaryDirectory() as scratch:
                path = write(Path(scratch) / file, pieces)
                megabytes, seconds = refuse([setting.program, *command.split(), path], words)
            yield Figure(name, megabytes, "MB", MOST_MEGABYTES)
            yield Figure("    processor time", seconds, "s", MOST_SECONDS)
