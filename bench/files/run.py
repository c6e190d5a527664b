"""Times `shoal segment` on generated files, and prints a Markdown table: run.py [small] [peers] [telecom] [video].

It needs Go and about 10 GB of temporary space. Every time is that of a whole process, the best of several runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str | Path]) -> Cost:
    """Runs the command under GNU time, since a child of this process would start with its peak memory."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        subprocess.run(["time", "-f", "%U %S %M", "-o", usage.name, *command], stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
        user, system, kilobytes = map(float, usage.read().split())
    return Cost(seconds, user + system, kilobytes / 1024)


def show(job: str, cost: Cost, remark: str = "") -> None:
    print(f"| {job} | {cost.seconds:.3f} | {cost.cpu_seconds:.2f} | {cost.megabytes:,.0f} | {remark} |", flush=True)


class Bench:
    def __init__(self, work: Path, runs: int) -> None:
        self.work, self.runs, self.shoal = work, runs, work / "shoal"
        subprocess.run(["go", "build", "-o", self.shoal, "./cmd/shoal"], cwd=HERE.parent.parent, check=True)

    def generate(self, preset: str, users: int, events: int) -> Path:
        path = self.work / "events.jsonl"
        with path.open("wb") as file:
            size = ["--users", str(users), "--events", str(events)]
            command: list[str | Path] = [self.shoal, "generate", "--preset", preset, *size]
            subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, check=True)
        os.sync()
        return path

    def segment(self, path: Path, *flags: str | Path) -> list[str | Path]:
        return [self.shoal, "segment", path, *flags, "--out", self.work / "shoal-out"]

    def small(self) -> None:
        for preset, users in {"video": 50, "hotel": 250, "telecom": 50, "ads": 20}.items():
            command = self.segment(self.generate(preset, users, 1000), "--preset", preset)
            show(f"1,000 records, {preset}", min(measure(command) for _ in range(10)))

    def peers(self) -> None:
        path = self.work / "events.csv"
        source = self.generate("telecom", 1_000_000, 10_000_000)
        names = ["msisdn", "at", "plan", "service", "direction", "network", "seconds", "bytes", "packet", "charge"]
        columns = dict.fromkeys(names, "VARCHAR")
        duckdb.execute("SET enable_progress_bar = false")
        duckdb.read_json(str(source), columns=columns).write_csv(str(path))
        source.unlink()
        os.sync()
        commands = {"shoal": self.segment(path, "--spec", HERE / "usage.yaml")}
        for peer in ("pandas", "pandas-arrow", "duckdb", "polars"):
            commands[peer] = [sys.executable, HERE / "peers.py", peer, path, self.work / f"{peer}-out"]
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(self.runs)]
        best = {name: min(costs[name] for costs in rounds) for name in commands}
        ours = self.read("shoal", "features.csv")
        for name, cost in best.items():
            np.testing.assert_allclose(self.read(name, "features.csv"), ours, rtol=1e-9, atol=1e-9)
            rows = (ours - ours.mean()) / ours.std()
            centres = rows.groupby(self.read(name, "assignments.csv")["segment"]).transform("mean")
            squares = ((rows - centres) ** 2).sum(axis=1).mean()
            ratio = cost.seconds / best["shoal"].seconds
            show(f"10M records, {name}", cost, f"{ratio:.1f}× Shoal's time; mean squared distance {squares:.3f}")

    def read(self, name: str, file: str) -> pd.DataFrame:
        return pd.read_csv(self.work / f"{name}-out" / file, engine="pyarrow").set_index("user").sort_index()

    def telecom(self) -> None:
        cost = measure(self.segment(self.generate("telecom", 6_200_000, 30_000_000), "--preset", "telecom"))
        with (self.work / "shoal-out" / "features.csv").open("rb") as features:
            show("30M records, telecom", cost, f"{sum(1 for _ in features) - 1:,} lines")

    def video(self) -> None:
        """A million starts by 38,000 users over 100,000 titles, and 50,000 more, all different, by one user."""
        rng, titles = np.random.default_rng(1), 100_000
        users = rng.integers(38_000, size=1_000_000)
        liked = (users % 5 * 20_000 + np.expm1(rng.random(len(users)) * np.log(20_000))).astype(int)
        liked[:titles] = np.arange(titles)
        videos = np.append(liked, rng.permutation(titles)[:50_000])
        starts = pd.DataFrame({"user_id": np.append(users, [-1] * 50_000), "video_id": videos})
        starts["started_at"] = 1_740_000_000 + rng.integers(300 * 86400, size=len(starts))
        starts["title"] = "The title of film " + starts["video_id"].astype(str)
        starts.to_csv(path := self.work / "starts.csv", index=False)
        show("1.05M starts, 100,000 titles", measure(self.segment(path, "--preset", "video")))


def main() -> None:
    parts = ["small", "peers", "telecom", "video"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--runs", type=int, default=2, help="rounds against the peers")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), options.runs)
        print("| Job | Seconds | CPU seconds | Peak MB | |\n|---|---|---|---|---|")
        for part in options.parts or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
