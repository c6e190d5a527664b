"""Shoal beside scikit-learn, on the same rows."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
from protocols import UNICAUCA
from rig import Rig, print_table
from sklearn import datasets
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

FOLDS = 4


def bagged_trees(jobs: int = 1) -> Any:
    return BaggingClassifier(DecisionTreeClassifier(), n_estimators=10, n_jobs=jobs, random_state=1)


# Shoal's flags, and scikit-learn's counterpart.
PAIRS = {
    "Tree": (["--learner", "tree"], bagged_trees()),
    "KNN": (["--learner", "knn"], make_pipeline(StandardScaler(), KNeighborsClassifier(5))),
    "Linear SVM": (["--learner", "svm"], make_pipeline(StandardScaler(), LinearSVC())),
    "Quadratic SVM": (
        ["--learner", "svm", "--degree", "2"],
        make_pipeline(StandardScaler(), SVC(kernel="poly", degree=2, coef0=1)),
    ),
}


def unicauca(rig: Rig) -> tuple[Any, Any, Any]:
    table = pd.read_csv(rig.data / UNICAUCA)
    labels, users = table.pop("cluster"), table.pop("src_ip_numeric")
    return table.to_numpy(), labels.to_numpy(), users.to_numpy()


def tables(rig: Rig) -> Iterator[tuple[str, Any, Any, Any]]:
    yield "Unicauca", *unicauca(rig)
    weather = pd.read_csv(rig.data / "weather.csv").to_numpy()
    yield "Weather", weather[:, :-1], weather[:, -1].astype(int), np.arange(len(weather))
    for name, load in (("Digits", datasets.load_digits), ("Breast cancer", datasets.load_breast_cancer)):
        x, y = load(return_X_y=True)
        yield name, x, y, np.arange(len(y))


def write(path: Path, x: Any, y: Any) -> Path:
    pd.DataFrame(x).add_prefix("x").assign(label=y).to_csv(path, index=False, float_format="%.7g")
    return path


def accuracy(rig: Rig) -> None:
    def row(name: str, x: Any, y: Any, users: Any) -> list[str]:
        ours: dict[str, list[float]] = {learner: [] for learner in [*PAIRS, "auto"]}
        theirs: dict[str, list[float]] = {learner: [] for learner in PAIRS}
        for train, test in StratifiedGroupKFold(FOLDS, shuffle=True, random_state=rig.seeds[0]).split(x, y, users):
            path = write(rig.scratch / "train.csv", x[train], y[train])
            flags = ["--label", "label", "--test", write(rig.scratch / "test.csv", x[test], y[test])]
            for learner, scores in ours.items():
                choice, model = PAIRS.get(learner, ([], None))
                scores.append(np.trace(rig.evaluate(path, *flags, *choice)["plain"]["confusion"]) / len(test))
                if model is not None:
                    theirs[learner].append(model.fit(x[train], y[train]).score(x[test], y[test]))
        return [name, *(f"{mean(ours[k]):.3f} / {mean(theirs[k]):.3f}" for k in PAIRS), f"{mean(ours['auto']):.3f}"]

    rows = (row(*table) for table in tables(rig))
    print_table("Accuracy: Shoal / scikit-learn", ["Data", *PAIRS, "Shoal's auto"], rows)


def subscribers(rig: Rig, rows: int) -> tuple[Any, Any]:
    """Unicauca's users, drawn in the study's proportions, with each value varied by about half."""
    x, y, _ = unicauca(rig)
    random = np.random.default_rng(1)
    chances = (np.array([0.8, 0.08, 0.12]) / np.bincount(y))[y]
    drawn = random.choice(len(y), rows, p=chances)
    return (x[drawn] * random.lognormal(0, 0.5, (rows, x.shape[1]))).astype(np.float32), y[drawn]


def speed(rig: Rig) -> None:
    def against_peer(rows: int, repeats: int) -> list[str]:
        x, y = subscribers(rig, rows)
        ours = rig.call("timing", "-repeats", repeats, write(rig.scratch / "users.csv", x, y), "tree")[0]["seconds"]
        theirs = float("inf")
        for _ in range(repeats):
            start = time.perf_counter()
            bagged_trees(jobs=-1).fit(x, y)
            theirs = min(theirs, time.perf_counter() - start)
        return [f"{rows:,} × {x.shape[1]}", f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}"]

    header = ["Table", "Shoal", "`BaggingClassifier`", "Times as fast"]
    print_table("Fitting ten bagged trees", header, map(against_peer, (7_000, 100_000), (3, 1)))

    x, y = subscribers(rig, 3_000)
    path = write(rig.scratch / "users.csv", x[:, np.argsort((x == 0).sum(axis=0))[:50]], y)
    learners = ["tree", "knn", "part", "svm", "boosting", "auto"]
    rows = (
        [
            name if name == t["learner"] else f"{name} ({t['learner']})",
            f"{t['seconds']:.2f} s",
            f"{t['nanoseconds'] / 1000:.1f} µs",
            f"{t['estimated'] / 1000:.1f} µs",
            f"{t['bytes'] / 1000:.0f} kB",
        ]
        for name, t in zip(learners, rig.call("timing", "-refit", path, *learners), strict=True)
    )
    print_table("A refit on 3,000 × 50", ["Learner", "Refit", "One user", "Estimated", "Model"], rows)
