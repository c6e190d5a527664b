"""Prints the tables of docs/benchmarks/predictions.md: accuracy and fitting time beside the peers."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import peers
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Data:
    """A file of events, with the columns user, at and amount, and how far ahead to predict."""

    title: str
    events: pd.DataFrame
    days: int
    cutoffs: list[str]
    has_spend: bool


def load(folder: Path) -> Iterator[Data]:
    cdnow = pd.read_csv(folder / "cdnow.txt", sep=r"\s+", header=0, names=["user", "at", "quantity", "amount"])
    cdnow["at"] = pd.to_datetime(cdnow["at"], format="%Y%m%d")
    yield Data("CDNOW", cdnow, 90, ["1997-09-30", "1997-12-31", "1998-03-31"], True)
    columns = ["user", "film", "amount", "at"]
    ratings = pd.read_csv(folder / "movietweetings" / "ratings.dat", sep="::", engine="python", names=columns)
    ratings["at"] = pd.to_datetime(ratings["at"], unit="s")
    yield Data("MovieTweetings", ratings, 30, ["2013-06-30", "2013-07-31"], False)


def shoal(scratch: Path, data: Data, cutoff: pd.Timestamp) -> peers.Answers:
    spec = (Path(__file__).parent / "spec.yaml").read_text().replace("90d", f"{data.days}d")
    (scratch / "spec.yaml").write_text(spec)
    data.events[data.events["at"] <= cutoff].to_csv(scratch / "events.csv", index=False)
    flags = ["--spec", "spec.yaml", "--as-of", cutoff.isoformat(), "--out", "out"]
    subprocess.run(["./shoal", "segment", "events.csv", *flags], cwd=scratch, check=True, capture_output=True)
    features = pd.read_csv(scratch / "out" / "features.csv", index_col="user")
    return peers.Answers(features["returns"], features["next_spend"])


def judge(answers: peers.Answers, truth: pd.DataFrame, has_spend: bool) -> list[str]:
    chance = answers.chance.loc[truth.index]
    cells = [f"{roc_auc_score(truth['returned'], chance):.4f}"]
    cells.append(f"{np.mean((chance - truth['returned']) ** 2):.4f}" if chance.min() >= 0 else "")
    if answers.spend is None or not has_spend:
        return [*cells, "", ""]
    spend = answers.spend.loc[truth.index]
    return [*cells, f"{np.mean((spend - truth['spend']) ** 2) ** 0.5:.2f}", f"{spend.sum() / truth['spend'].sum():.2f}"]


def accuracy(scratch: Path, folder: Path) -> None:
    print("| Data, cut-off | Model | AUC | Brier | RMSE of spend | Total / actual |\n|" + "---|" * 6)
    for data in load(folder):
        for day in data.cutoffs:
            cutoff = pd.Timestamp(day) + pd.Timedelta(days=1, seconds=-1)
            truth = peers.outcomes(data.events, cutoff, data.days)
            models = [*peers.answer(data.events, cutoff, data.days), ("**Shoal**", shoal(scratch, data, cutoff))]
            for i, (name, answers) in enumerate(models):
                title = f"{data.title}, {day}" if i == 0 else ""
                print("| " + " | ".join([title, name, *judge(answers, truth, data.has_spend)]) + " |", flush=True)


def speed(scratch: Path) -> None:
    """Both sides get one thread and trees of 31 leaves, and are timed from a table in memory to a model."""
    x, y = make_classification(150_000, 30, n_informative=12, n_clusters_per_class=4, flip_y=0.1, random_state=1)
    x, rows = x.astype(np.float32), 100_000
    np.column_stack([x, y]).astype(np.float32).tofile(scratch / "table")
    command = [str(scratch / "timing"), "-columns", "30", "-train", str(rows), str(scratch / "table")]
    ours: dict[str, Any] = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    seconds = []
    for _ in range(3):
        start = time.process_time()
        settings = {"objective": "binary", "num_threads": 1, "verbose": -1}
        model = lightgbm.train(settings, lightgbm.Dataset(x[:rows], y[:rows]))
        seconds.append(time.process_time() - start)
    theirs = roc_auc_score(y[rows:], model.predict(x[rows:]))
    print("\n| Fitting 100,000 × 30 | CPU seconds | AUC on 50,000 further rows |\n|---|---|---|")
    print(f"| LightGBM {lightgbm.__version__} | {min(seconds):.2f} | {theirs:.4f} |")
    print(f"| Shoal | {ours['seconds']:.2f} | {ours['auc']:.4f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=["accuracy", "speed"], help="default: both")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data", help="holds the data sets")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        packages = ["./cmd/shoal", "./bench/predictions/timing"]
        subprocess.run(["go", "build", "-o", scratch, *packages], cwd=ROOT, check=True)
        if options.table != "speed":
            accuracy(Path(scratch), options.data)
        if options.table != "accuracy":
            speed(Path(scratch))


if __name__ == "__main__":
    main()
