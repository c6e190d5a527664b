"""What the experiments share: the built programs, the data, and table printing."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Rig:
    data: Path
    scratch: Path
    seeds: range

    def build(self) -> None:
        packages = ["./cmd/shoal", "./bench/classifier/timing"]
        subprocess.run(["go", "build", "-o", self.scratch, *packages], cwd=ROOT, check=True)

    def call(self, program: str, *arguments: object) -> Any:
        command = [str(self.scratch / program), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)}\n{done.stderr}")
        return json.loads(done.stdout)

    def evaluate(self, path: Path, *flags: object) -> Any:
        return self.call("shoal", "evaluate", path, "--json", *flags)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
