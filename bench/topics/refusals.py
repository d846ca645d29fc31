"""What it costs to refuse a file whose header breaks a limit, and an unpacking bomb."""

import os
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from crafted import MB, Pieces, npy_header, onnx_model, repeat, state_dict, write
from harness import Failed, Figure, Setting

MOST_MEGABYTES, MOST_SECONDS = 1000, 10
SERIES, MODEL = "predict --sample sensor", "info"
# What it is, the command, the file's name and contents, and words from the refusal.
Case = tuple[str, str, str, Pieces, str]


def headers() -> Iterator[Case]:
    """Files whose size or header breaks a limit."""
    yield "600 MB of CSV", SERIES, "a.csv", [b"1,2\n", 600 * MB], "bytes of text"
    yield "29 GB of .npy, too many inputs", SERIES, "a.npy", [npy_header(200 * MB, 48, 3), 28_800 * MB], "inputs"
    stack: dict[str, tuple[int, ...]] = {"embedding.weight": (5 * MB, 100)}
    for layer in range(65):
        stack |= {f"rnn.weight_ih_l{layer}": (2, 2 if layer else 100), f"rnn.weight_hh_l{layer}": (2, 2)}
    yield "2 GB of safetensors, too many layers", MODEL, "a.safetensors", state_dict(stack), "recurrent layers"
    yield "2 GB of ONNX, too many weights", MODEL, "a.onnx", onnx_model(5 * MB, 100), "weights"


def bombs() -> Iterator[Case]:
    """Files that unpack to far more than they take."""
    yield "10 GB of zeros in gzip", SERIES, "a.gz", [npy_header(10, 10), 10_000 * MB], "unpacked"
    yield "1 GB of CSV in gzip", SERIES, "a.csv.gz", repeat(b"1,2,3\n", 1000 * MB), "unpacked"
    yield "1 GB of zeros in .npz", SERIES, "a.npz", [npy_header(1000, MB), 1000 * MB], "unpacked"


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
    """The large files are holes, which take no disk."""
    for kind in (headers, bombs):
        for name, command, file, pieces, words in kind():
            with tempfile.TemporaryDirectory() as scratch:
                path = write(Path(scratch) / file, pieces)
                megabytes, seconds = refuse([setting.program, *command.split(), path], words)
            yield Figure(name, megabytes, "MB", MOST_MEGABYTES)
            yield Figure("    processor time", seconds, "s", MOST_SECONDS)
