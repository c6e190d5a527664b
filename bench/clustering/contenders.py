"""Each contender's version of the same job: fit centroids and label every row."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from datasets import Rows, Shape
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans

SEEDS = (1, 2, 3)
PREDICT_REPEATS = 7


@dataclass(frozen=True)
class Fit:
    seconds: float
    cost: float


@dataclass(frozen=True)
class Results:
    fits: dict[str, Fit]
    predict_seconds: float


def cost_of(x: Rows, centroids: Any) -> float:
    """The sum of squares in float64, so that every contender has the same judge."""
    x, centroids = x.astype(np.float64), centroids.astype(np.float64)
    values = x.data if sparse.issparse(x) else x.ravel()
    nearest = ((centroids**2).sum(axis=1) - 2 * (x @ centroids.T)).min(axis=1)
    return float(values @ values + nearest.sum())


def median(fits: list[Fit]) -> Fit:
    seconds, cost = np.median([(fit.seconds, fit.cost) for fit in fits], axis=0)
    return Fit(float(seconds), float(cost))


def timed(job: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = job(*arguments)
    return time.process_time() - start, result


def run_peers(x: Rows, shape: Shape) -> Results:
    # faiss takes only dense rows; the conversion is not timed.
    dense = x.toarray() if shape.is_sparse else x

    def mini_batch(seed: int) -> Any:
        return MiniBatchKMeans(shape.k, random_state=seed).fit(x).cluster_centers_

    def faiss_kmeans(seed: int) -> Any:
        model = faiss.Kmeans(shape.cols, shape.k, seed=seed)
        model.train(dense)
        model.assign(dense)
        return model.centroids

    seconds, model = timed(KMeans(shape.k, n_init=10, random_state=SEEDS[0]).fit, x)
    fits = {"KMeans": Fit(seconds, cost_of(x, model.cluster_centers_))}
    predict = min(timed(model.predict, x)[0] for _ in range(PREDICT_REPEATS))
    for name, job in (("MiniBatchKMeans", mini_batch), ("faiss", faiss_kmeans)):
        runs = [timed(job, seed) for seed in SEEDS]
        fits[name] = median([Fit(took, cost_of(x, centroids)) for took, centroids in runs])
    return Results(fits, predict)


def save(x: Rows, folder: Path) -> None:
    """Writes x as main.go reads it."""
    if sparse.issparse(x):
        x.data.astype("<f4").tofile(folder / "values")
        x.indices.astype("<i4").tofile(folder / "index")
        x.indptr.astype("<i4").tofile(folder / "starts")
    else:
        x.astype("<f4").tofile(folder / "values")


def run_shoal(program: Path, x: Rows, shape: Shape, folder: Path) -> Results:
    save(x, folder)
    job = {
        "folder": str(folder),
        "rows": shape.rows,
        "cols": shape.cols,
        "sparse": shape.is_sparse,
        "k": shape.k,
        "seeds": SEEDS,
        "repeats": PREDICT_REPEATS,
    }
    output = json.loads(subprocess.check_output([program], input=json.dumps(job), text=True))

    def judge(run: dict[str, Any]) -> Fit:
        return Fit(run["seconds"], cost_of(x, np.reshape(run["centroids"], (-1, shape.cols))))

    fits = {name: median([judge(run) for run in runs]) for name, runs in output["fits"].items()}
    return Results(fits, output["predict_seconds"])
