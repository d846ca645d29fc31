"""Usage: pin.py PROGRAM FOLDER

Writes what a build does into FOLDER, a file for each call: every command and view on each sample, every scene of the
lessons, and the bits of `predict` and `trace` on the zoo. To show that a change moves none of it, pin the builds from
before and after on one machine, and `diff -r` the two folders.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("RNNSCOPE_SHARED", ROOT.parent / "shared"))
SAMPLES = ["digits", "latch", "molecules", "reviews", "sensor"]
FEW = "--range 0:40 --reference-range 0:120"

COMMANDS = [
    "info", "predict", "predict --out y.csv", "errors", "trace", "trace --out t.npz", "find --units 0",
    "find --like 1:3:6 --out f.csv", "cover", "cover --minimise --out s.npz", "cover --out c.svg",
    "cover --metric cell --fail-under 1", "mutate --out s.npz", "attack --range 0:2 --out s.npz",
    "fuzz --tests 60 --out s.npz", "fuzz --guide random --tests 40", "rank --out r.csv",
    "rank --method random,lsa,deepvec --budget 10", "estimate --budget 8", "estimate --layer all --runs 2 --budget 8",
    "audit --method gini --count 1", "mutants --count 6 --out m.npy", "mutants --count 6 --approx bss",
    "memory --out m.csv", "compare --pair 0,1", "compare --pair 0,2 --out c.md", "compare --pair 0,2 --shrink",
    "explain --index 3", "explain --index 3 --out c.json", "explain", "train --epochs 1 --out m.safetensors",
    "retrain --method random --budget 5 --epochs 1",
]
VIEWS = ["start", "step", "map", "coverage", "compare", "rank", "mutants", "lessons", "memory"]
SCRIPTS = [f"input 2; step 5; view {view}" for view in VIEWS] + [
    "help", "help commands", "help settings", "help expressions", "help metrics", "help attack", "view 3; help", "set",
    "theme", "info", "errors; next; next", "predict", "find; next", "mark 3:6; pick 0; find; match +1",
    "step 4; poke h[0] = 0.9; view map; set map.show moved", "step 4; poke h = 0; compare; undo; redo",
    "break when step > 8; continue; print mean(h)", "break when cell; continue; print covered(cell)", "print nothing",
    "set tint saliency; step 6", "view map; signal; zoom in; press s",
    "view 3; metric temporal; condition open; witness",
    "suite clear; suite add 0:5; view 3; threshold up; undo; condition open; generate --tests 30",
    "suite minimise; suite; choose 2", "preset testrnn; view 3; metric kmnc", "fuzz --tests 60",
    "fuzz --tests 60; quit", "attack", "attack; shrink; patch; print parting", "attack; save case.json; open case.json",
    "explain", "explain; compare; export case.md", "compare 0 1; press d", "preview; press Down; press Enter; undo",
    "preview", "paint; press Right; press Space", "value 0 1; compare", "token delete; compare",
    "text 'a good film'; compare", "mutate --count 1", "rank",
    "rank lsa,random; method next; place +2; budget up; print faults",
    "rank random; labels mine.csv; label none; labelling on", "estimate --budget 5", "memory; younger +1",
    "mutants --count 6", "mutants --count 6; mutant; save m.json; open m.json", "mutants --count 6; kill; undo",
    "block", "invert", "audit --method gini --count 1; next", "rank random --out r.csv", "memory --out m.csv",
    "view 3; export n.csv; view map; export m.csv", "bind x step 2; press x; cancel",
]
# They differ from run to run.
TIMES = re.compile(r'"seconds":[-+.e\d]+|\b\d+(\.\d+)? ?(s|ms|seconds)\b|(?<=seconds) +[.\de-]+')


def digest(path: Path) -> str:
    """Of what a file says: not the order of JSON's keys, nor the time that a zip holds."""
    if path.suffix == ".json":
        return hashlib.sha256(json.dumps(json.loads(path.read_text()), sort_keys=True).encode()).hexdigest()
    if path.suffix != ".npz":
        return hashlib.sha256(path.read_bytes()).hexdigest()
    with zipfile.ZipFile(path) as archive:
        return hashlib.sha256(b"".join(name.encode() + archive.read(name) for name in archive.namelist())).hexdigest()


def calls() -> list[tuple[str, Path | None]]:
    """Each line of arguments, and the folder to run it in unless any will do."""
    lines = ["--help", "--roff", "render", "render -e 'view lessons'", "render -e help"]
    lines += [f"--complete 'rnnscope {line}'" for line in ["", "mutants --op ", "mutate --op ", "rank --method ",
                                                           "cover --metric ", "info --set ", "info --preset "]]
    lines += [f"{command} --help" for command in sorted({line.split()[0] for line in COMMANDS})]
    for sample in SAMPLES:
        files = f"--sample {sample} {FEW} --threads 1"
        for command in COMMANDS:
            name, _, options = command.partition(" ")
            lines += [f"{name} {files} {options} {form}" for form in ("--json", "")]
        for script in SCRIPTS:
            lines += [f"render {files} --size 80x24 -e {shlex.quote(script)}",
                      f"render {files} --size 140x40 -e {shlex.quote(script)} --json --out screen.svg"]
    for number, lesson in enumerate(sorted(ROOT.glob("lessons/*.lesson")), 1):
        for scene in range(1, len(re.findall("^scene:", lesson.read_text(encoding="utf-8"), re.M)) + 1):
            lines += [f"render --size 100x30 -e 'lesson {number}; scene {scene}'"]
    found: list[tuple[str, Path | None]] = [(line, None) for line in lines]
    for case in sorted([*ROOT.glob("tests/fixtures/zoo/*"), *SHARED.glob("zoo/*")]):
        model = min(case.glob("model.*"), key=lambda path: path.suffix in (".json", ".data")).name
        options = " ".join((case / "options").read_text().split()) if (case / "options").exists() else ""
        found += [(f"{command} {model} x.npy {options} --out SCRATCH/{out}", case)
                  for command, out in (("predict", "y.npy"), ("trace", "t.npz"))]
    return found


def pin(program: str, folder: Path, line: str, case: Path | None) -> None:
    with tempfile.TemporaryDirectory(prefix="pin", dir="/tmp") as scratch:
        environment = os.environ | {"HOME": scratch, "XDG_CONFIG_HOME": scratch, "XDG_STATE_HOME": scratch,
                                    "RNNSCOPE_DATA": str(ROOT), "LC_ALL": "C.UTF-8"}
        done = subprocess.run([program, *shlex.split(line.replace("SCRATCH", scratch))], cwd=case or scratch,
                              env=environment, capture_output=True, text=True, errors="replace", check=False)
        written = [f"{path.name} {digest(path)}" for path in sorted(Path(scratch).iterdir()) if path.is_file()]
    if re.search(r"\brank\b|lesson 7", line):  # its table of methods has a column of seconds
        done.stdout = re.sub(r"\b\d\.\d\d\b", "TIME", done.stdout)
        written = [entry for entry in written if not entry.startswith("screen.svg")]
    title = f"{case.name if case else ''} {line}"
    text = "\n".join([title, f"status {done.returncode}", done.stdout, done.stderr, *written, ""])
    name = re.sub(r"\W+", "-", title.replace(FEW, ""))[:150] + hashlib.sha256(title.encode()).hexdigest()[:6]
    (folder / name.strip("-")).write_text(TIMES.sub("TIME", text.replace(scratch, "SCRATCH")), encoding="utf-8")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    program, folder = os.path.abspath(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as workers:
        list(workers.map(lambda call: pin(program, folder, *call), calls()))


if __name__ == "__main__":
    main()
