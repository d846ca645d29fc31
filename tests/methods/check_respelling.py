"""Check with RDKit that `respell` keeps each molecule, stereochemistry included, and changes its string."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rdkit import Chem, RDLogger

ROOT = Path(__file__).resolve().parents[2]
LEAST_SHARE = 0.95

# What the data sets have little or none of.
AWKWARD = r"""
N[C@@H](C)C(=O)O [C@H](F)(Cl)Br [C@]1(F)(Cl)CCOC1 F[C@@]12CCC[C@]1(Cl)OCC2 [2H][C@](F)(Cl)[13CH3] [H][C@](N)(C)O
C[S@](=O)CC [S@](C)(=O)CC O=[S@]1CCOC1 C1COC[S@@]1=O C[P@]1CCOC1 [P@]1(C)CCOC1 C[S@+]1CCOC1 C[N@]1CC1(C)C
C1C[N@]2CC[C@H]1OC2 C[C@H]1CC[C@@H](O)CC1 C[C@H]1CC[C@H](O)CC1 F/C=C/C=C\Cl C(/F)(\Cl)=C/Br C/C=C1/CCCOC1
C/1=C/CCCCCCOC1 C1=C/CCCCCCOC/1 C/N=C(/O)c1ccccc1 [Na+].[C@@H](N)(C)C([O-])=O C1.[C@H]1(F)Cl C=1CCOCC1
c1ccccc1-c1cc[nH]c1 C%10CC%10[NH3+:7] *C(=O)[Se]C C[C@TH2H](N)O C/C=C/[C@H]1C[C@@H]1/C=C\Cl
""".split()


@dataclass(frozen=True)
class Trial:
    """Molecules, how often to respell each, and the vocabulary and length that the respellings must fit."""

    name: str
    molecules: list[str]
    copies: int
    vocabulary: Path | None = None  # every character
    length: int = 1000


def column(path: Path, index: int) -> list[str]:
    """One column of a CSV file, without its first line."""
    return [row[index] for row in csv.reader(path.read_text("utf-8").splitlines()[1:])]


def respellings(program: Path, trial: Trial) -> list[list[str]]:
    """Those of each molecule; none for one that was skipped."""
    with tempfile.TemporaryDirectory() as scratch:
        molecules, every = Path(scratch, "molecules.txt"), Path(scratch, "vocabulary.txt")
        molecules.write_text("\n".join([*trial.molecules, ""]))
        every.write_text("\n".join(["<pad>", *map(chr, range(33, 127)), ""]))
        command = [str(word) for word in (program, molecules, trial.vocabulary or every, trial.length, trial.copies)]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [line.split() for line in lines]


def canonical(smiles: str) -> str | None:
    """RDKit's own spelling, with stereochemistry; None if it cannot read the string."""
    molecule = Chem.MolFromSmiles(smiles)
    return None if molecule is None else str(Chem.MolToSmiles(molecule))


def passes(program: Path, trial: Trial) -> bool:
    """Run one trial, and print its counts."""
    read = changed = checked = wrong = 0
    for original, others in zip(trial.molecules, respellings(program, trial), strict=True):
        molecule = canonical(original)
        if molecule is None:
            continue
        read += 1
        changed += bool(others) and original not in others
        for other in sorted(set(others)):
            checked += 1
            if len(other) > trial.length or canonical(other) != molecule:
                wrong += 1
                print(f"wrong: {original} became {other}")
    print(f"{trial.name}: RDKit reads {read} of {len(trial.molecules)}; {changed} respelled ({changed / read:.2%});"
          f" {wrong} of {checked} respellings wrong")
    return wrong == 0 and changed >= LEAST_SHARE * read


def main() -> None:
    """Run the trials whose data is at hand."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the build's tests/methods/respell_lines")
    program = parser.parse_args().program.resolve()
    RDLogger.DisableLog("rdApp.*")
    sample, shared = ROOT / "samples/molecules", Path(os.environ.get("RNNSCOPE_SHARED", ROOT.parent / "shared"))
    trials = [
        Trial("awkward forms", AWKWARD, 200),
        Trial("the sample, within its model", column(sample / "test.csv", 0), 2, sample / "model.vocab.txt", 64),
    ]
    if shared.is_dir():
        drugs = column(shared / "testrnn/Lipophilicity.csv", 2)
        trials.append(Trial("Lipophilicity", drugs, 3))
        trials.append(Trial("Lipophilicity, within its model", drugs, 1, shared / "testrnn/Lipo-vocab.txt", 80))
        trials.append(Trial("NCI", column(shared / "data/nci/first_5k.tpsa.csv", 0), 2))
    else:
        print(f"skipped Lipophilicity and NCI: {shared} is absent")
    sys.exit(not all([passes(program, trial) for trial in trials]))


if __name__ == "__main__":
    main()
