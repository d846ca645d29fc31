"""Whether fuzzing towards the recurrent metrics finds more kinds of fault than fuzzing towards neuron coverage.

A kind of fault is a seed and the other class that a test within the radius of it gets, among the tests that the suite
keeps.
"""

import itertools
import statistics
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness import Command, Figure, Setting, report_of

RUNS, SEEDS, BUDGETS = 5, 50, (3000, 10000)
RECURRENT = "cell,gate,sequence-pos,sequence-neg,stepwise,boundary,temporal"
ARMS = {
    "gradient, neuron": ("gradient", "neuron"),
    "gradient, recurrent": ("gradient", RECURRENT),
    "genetic, neuron": ("genetic", "neuron"),
    "genetic, recurrent": ("genetic", RECURRENT),
    "random": ("random", "neuron"),
}


def column(suite: Path, name: str, code: str) -> list[int]:
    """One of a suite's arrays of whole numbers."""
    with zipfile.ZipFile(suite) as file:
        body = file.read(f"{name}.npy").partition(b"\n")[2]
    return [value for (value,) in struct.iter_unpack(code, body)]


def measure(setting: Setting) -> Iterator[Figure]:
    """Each run has its own digits and random seed, which all the arms share."""
    model = setting.shared_file("testrnn/mnist_lstm.h5")
    fuzz: Command = [
        setting.program, "fuzz", model, setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz"),
        "--reference", setting.shared_file("data/mnist/train-images-idx3-ubyte.gz"),
        *"--reference-range 0:1000 --radius 2 --preset testrnn --threads 1".split(),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(scratch) / "suite.npz"
        for tests, (name, (guide, metrics)) in itertools.product(BUDGETS, ARMS.items()):
            arm, counts, fooled = f"{tests} tests, {name}", [], []
            for run in range(RUNS):
                options = f"--guide {guide} --metric {metrics} --seed {run} --range {run * SEEDS}:{(run + 1) * SEEDS}"
                fooled.append(report_of([*fuzz, *options.split(), f"--tests={tests}", "--out", suite])["seeds_fooled"])
                answers = report_of([setting.program, "predict", model, suite, "--threads", "1"])["predictions"]
                rows = zip(column(suite, "seed", "<q"), answers, column(suite, "adversarial", "?"), strict=True)
                counts.append(len({(seed, answer) for seed, answer, adversarial in rows if adversarial}))
                yield Figure(f"{arm}, run {run}: kinds of fault", counts[-1], "")
            yield Figure(f"{arm}: mean kinds of fault", statistics.fmean(counts), "")
            yield Figure(f"{arm}: mean seeds fooled, of {SEEDS}", statistics.fmean(fooled), "")
