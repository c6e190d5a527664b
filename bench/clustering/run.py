"""Runs Shoal's K-means beside scikit-learn's and faiss's, and prints Markdown tables."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

# These would hold the peers' BLAS to an older processor, and are read when it loads.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
# Everyone gets one thread and is timed by the CPU, so that other work on the machine matters little.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", GOMAXPROCS="1")


@dataclass(frozen=True)
class Table:
    title: str
    heading: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.heading, ["---"] * len(self.heading), *self.rows]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def ratio(peer: float, shoal: float) -> str:
    return f"{peer / shoal:.1f}×"


def excess(cost: float, reference: float) -> str:
    return f"{(cost / reference - 1) * 100:+.4f}%"


def compare(families: list[str] | None, seed: int, program: Path) -> list[Table]:
    from contenders import run_peers, run_shoal
    from datasets import FAMILIES, SHAPES, generate

    default = Table("Default effort", ["Family", "Shape", "`KMeans`", "Shoal", "Faster", "Cost"], [])
    quick = Table(
        "Quick effort", ["Family", "Shape", "`MiniBatchKMeans`", "faiss", "Shoal", "Faster"], []
    )
    assign = Table("Assignment", ["Family", "Shape", "`predict`", "Shoal", "Faster"], [])
    for family in families or FAMILIES:
        for shape in SHAPES:
            case = [family, str(shape)]
            print(*case, file=sys.stderr)
            x = generate(family, shape, seed)
            with tempfile.TemporaryDirectory() as folder:
                shoal = run_shoal(program, x, shape, Path(folder))
            peers = run_peers(x, shape)

            theirs, ours = peers.fits["KMeans"], shoal.fits["default"]
            times = theirs.seconds, ours.seconds
            cost = excess(ours.cost, theirs.cost)
            default.rows.append([*case, *map(duration, times), ratio(*times), cost])

            fits = peers.fits["MiniBatchKMeans"], peers.fits["faiss"], shoal.fits["quick"]
            cells = [f"{duration(fit.seconds)}, {fit.cost / theirs.cost - 1:+.2%}" for fit in fits]
            faster = ratio(min(fits[0].seconds, fits[1].seconds), fits[2].seconds)
            quick.rows.append([*case, *cells, faster])

            times = peers.predict_seconds, shoal.predict_seconds
            cells = [f"{seconds / shape.rows * 1e9:.1f} ns" for seconds in times]
            assign.rows.append([*case, *cells, ratio(*times)])
    return [default, quick, assign]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", help="groups, continuum or held-out")
    parser.add_argument("--seed", type=int, default=2, help="of the data; tuning used 1")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "clustering")
        subprocess.run(["go", "build", "-o", program, "."], cwd=Path(__file__).parent, check=True)
        print(*compare(arguments.family, arguments.seed, program), sep="\n")


if __name__ == "__main__":
    main()
