"""What memoisation and the shortcuts save, on testRNN's MNIST model with 100 mutants."""

from collections.abc import Iterator

from harness import Command, Figure, Setting, best_seconds, peak_megabytes, report_of

INPUTS = 384
FEW, MANY = "--op=ws,neb,nai,ns", "--op=gf,ws,neb,nai,ns"
# What is run, and the most of the time of --memo off that it should take.
CASES: list[tuple[str, list[str], float]] = [
    ("neuron operators, lstm_2", [FEW, "--layer=lstm_2"], 45),
    ("dynamic operators, lstm_2", ["--op=ssc,sr,sgf,spr,dgc,dggf,dgpr", "--layer=lstm_2"], 25),
    ("dense_1", ["--layer=dense_1"], 5),
    ("all operators and layers", [], 55.46),
]
SHORTCUTS = ["--score-only", "--approx=bss", "--approx=dmsharp"]


def measure(setting: Setting) -> Iterator[Figure]:
    """Time as a share of --memo off, the lossy methods' error, and memory."""
    files: Command = [
        setting.shared_file("testrnn/mnist_lstm.h5"),
        setting.shared_file("data/mnist/t10k-images-idx3-ubyte.gz"),
        f"--labels={setting.shared_file('data/mnist/t10k-labels-idx1-ubyte.gz')}",
    ]
    mutants: Command = [setting.program, "mutants", *files, f"--range=0:{INPUTS}", "--no-filter"]
    predict: Command = [setting.program, "predict", *files]
    # Turn about, so that a slow spell of the machine falls on all alike. These mutants all cost the same in full.
    variants = [options for _, options, _ in CASES] + [[option] for option in SHORTCUTS]
    baselines: list[Command] = [[*predict, "--range=0:1"], predict, [*mutants, "--memo=off"]]
    start, whole, full, *times = best_seconds(baselines + [[*mutants, *options] for options in variants], 5)
    one_pass = (whole - start) * INPUTS / 10000
    yield Figure("--memo off, as a share of predict per mutant", (full - start) / one_pass, "%", 115)
    shares = [100 * (seconds - start) / (full - start) for seconds in times]
    for (name, _, limit), share in zip(CASES, shares):
        yield Figure(f"time against --memo off: {name}", share, "%", limit)
    exact = report_of(mutants)["score"]
    for option, share in zip(SHORTCUTS, shares[len(CASES):]):
        yield Figure(f"time against --memo off: {option}", share, "%")
        yield Figure(f"score error: {option}", 100 * abs(report_of([*mutants, option])["score"] - exact) / exact, "%")
    for spread in ("layer", "model"):
        for ratio in (0.01, 0.03, 0.05):
            # Large patches take time to apply, so each is set against itself.
            case: Command = [*mutants, MANY, f"--ratio={ratio}", f"--spread={spread}"]
            on, off = best_seconds([case, [*case, "--memo=off"]], 3)
            name = f"model operators, {ratio:.0%}, by {spread}"
            yield Figure(f"time against --memo off: {name}", 100 * (on - start) / (off - start), "%")
    many: Command = [setting.program, "mutants", *files, "--layer=dense_1", "--count=1000", "--no-filter"]
    yield Figure("1,000 mutants of dense_1 on 10,000 inputs, peak memory", peak_megabytes(many), "MB", 300)
