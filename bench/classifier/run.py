"""Prints the tables of docs/benchmarks/classifier.md."""

import argparse
import tempfile
from pathlib import Path

import peer
import protocols
import unseen
from rig import ROOT, Rig

TABLES = {
    "study": protocols.study,
    "honest": protocols.honest,
    "drift": protocols.drift,
    "accuracy": peer.accuracy,
    "unseen": unseen.tables,
    "speed": peer.speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(TABLES), help="default: all")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data", help="holds the CSV files")
    parser.add_argument("--seed", type=int, default=1, help="the first of five")
    options = parser.parse_args()
    for name in (protocols.UNICAUCA, "weather.csv"):
        if not (options.data / name).is_file():
            parser.error(f"{options.data} has no {name}: give its folder with --data")
    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(options.data, Path(scratch), range(options.seed, options.seed + 5))
        rig.build()
        for table in options.tables or TABLES:
            TABLES[table](rig)


if __name__ == "__main__":
    main()
