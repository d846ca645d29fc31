"""How often explanations beat random deletion on the samples, and the peak memory of `memory` for a language model."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from crafted import npy_header, state_dict, write
from harness import Figure, Setting, peak_megabytes, report_of

EXPLAINED = 20
WORDS, UNITS, STEPS, WINDOWS = 50_000, 128, 35, 24


def language_model_peak(program: Path) -> float:
    """The weights and ids are zeros, since only their shapes decide the memory."""
    shapes: dict[str, tuple[int, ...]] = {
        "embedding.weight": (WORDS, UNITS), "lstm.weight_ih_l0": (4 * UNITS, UNITS),
        "lstm.weight_hh_l0": (4 * UNITS, UNITS), "head.weight": (WORDS, UNITS)}
    with tempfile.TemporaryDirectory() as folder:
        model = write(Path(folder, "model.safetensors"), state_dict(shapes))
        ids = write(Path(folder, "ids.npy"), [npy_header(WINDOWS, STEPS), bytes(WINDOWS * STEPS)])
        return peak_megabytes([program, "memory", model, ids, "--head=all,linear", f"--count={WINDOWS}"])


def measure(setting: Setting) -> Iterator[Figure]:
    """The first inputs of each sample are explained."""
    for sample in ("digits", "reviews"):
        for method in ("occlusion", "gradients"):
            command = [str(setting.program), "explain", f"--sample={sample}", f"--method={method}"]
            beaten = sum(report_of([*command, f"--index={index}"])["deletion"]["beats_random"]
                         for index in range(EXPLAINED))
            yield Figure(f"of {EXPLAINED} explanations, those that beat random, {sample}, {method}", beaten, "")
    yield Figure("peak of memory, 50,000 classes at 35 steps", language_model_peak(setting.program), "MB", limit=400)
