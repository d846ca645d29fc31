"""What memoisation and the shortcuts save, on testRNN's MNIST model with 100 mutants."""

import time
from collections.abc import Iterator
from typing import Any

from harness import Command, Figure, Setting, best_seconds, peak_megabytes, report_of

INPUTS = 384
FEW, MANY = "--op=ws,neb,nai,ns", "--op=gf,ws,neb,nai,ns"
# What is run, and the most of the time of --memo off that it should take.
CASES: list[tuple[str, list[str], float | None]] = [
    ("neuron operators, lstm_2", [FEW, "--layer=lstm_2"], 45),
    ("dynamic operators, lstm_2", ["--op=ssc,sr,sgf,spr,dgc,dggf,dgpr", "--layer=lstm_2"], 25),
    ("dense_1", ["--layer=dense_1"], 5),
    ("all operators and layers", [], 55.46),
    *[
        (f"model operators, {ratio:.0%}, by {spread}", [MANY, f"--ratio={ratio}", f"--spread={spread}"], None)
        for spread in ("layer", "model")
        for ratio in (0.01, 0.03, 0.05)
    ],
]


def timed(command: Command) -> tuple[float, Any]:
    """The seconds that a command takes, and its report."""
    start = time.perf_counter()
    report = report_of(command)
    return time.perf_counter() - start, report


def measure(setting: Setting) -> Iterator[Figure]:
    """Time as a share of --memo off, the lossy methods' error, and memory."""
    files: Command = [
        setting.shared_file("testrnn/mnist_lstm.h5"),
        setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz"),
        f"--labels={setting.shared_file('data/mnist/t10k-labels-idx1-ubyte.gz')}",
    ]
    mutants: Command = [setting.program, "mutants", *files, f"--range=0:{INPUTS}", "--no-filter"]
    predict: Command = [setting.program, "predict", *files]
    start, whole = best_seconds([[*predict, "--range=0:1"], predict], 3)
    # Without memoisation every mutant costs the same, so one time serves all the cases.
    full = min(timed([*mutants, "--memo=off"])[0] for _ in range(2)) - start
    one_pass = (whole - start) * INPUTS / 10000
    yield Figure("--memo off, as a share of predict per mutant", 100 * (full / 100) / one_pass, "%", 115)
    for name, options, limit in CASES:
        seconds = min(timed([*mutants, *options])[0] for _ in range(1 if limit is None else 2))
        yield Figure(f"time against --memo off: {name}", 100 * (seconds - start) / full, "%", limit)
    exact = report_of(mutants)["score"]
    for option in ("--score-only", "--approx=bss", "--approx=dmsharp"):
        seconds, report = timed([*mutants, option])
        yield Figure(f"time against --memo off: {option}", 100 * (seconds - start) / full, "%")
        yield Figure(f"score error: {option}", 100 * abs(report["score"] - exact) / exact, "%")
    many: Command = [setting.program, "mutants", *files, "--layer=dense_1", "--count=1000", "--no-filter"]
    yield Figure("1,000 mutants of dense_1 on 10,000 inputs, peak memory", peak_megabytes(many), "MB", 300)
