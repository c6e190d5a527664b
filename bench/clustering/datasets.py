"""Seeded data for the clustering benchmark: four shapes in each of three families."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize, scale

Rows = Any  # a float32 array, or a CSR matrix of unit rows
Maker = Callable[[np.random.Generator, "Shape"], Rows]


@dataclass(frozen=True)
class Shape:
    rows: int
    cols: int
    k: int
    is_sparse: bool = False

    def __str__(self) -> str:
        form = " sparse" if self.is_sparse else ""
        return f"{self.rows:,} × {self.cols:,}{form}, k={self.k}"


# A refit sees at most 100,000 users.
SHAPES = [
    Shape(100_000, 8, 5),
    Shape(100_000, 16, 10),
    Shape(20_000, 64, 50),
    Shape(38_000, 1_700, 20, True),
]


def overlapping_groups(rng: np.random.Generator, shape: Shape) -> Rows:
    """Gaussian groups of unequal size and spread, half as many again as k."""
    groups = shape.k * 3 // 2
    centres = rng.normal(size=(groups, shape.cols)) * 3 / np.sqrt(shape.cols)
    spreads = rng.uniform(0.6, 1.4, size=(groups, shape.cols))
    group = rng.choice(groups, size=shape.rows, p=rng.dirichlet(np.full(groups, 2.0)))
    noise = rng.normal(size=(shape.rows, shape.cols))
    return (centres[group] + spreads[group] * noise).astype(np.float32)


def skewed_usage(rng: np.random.Generator, shape: Shape) -> Rows:
    """Z-scores of correlated log-normal features: long tails and no groups at all."""
    factors = shape.cols // 3
    loadings = rng.normal(size=(factors, shape.cols)) / np.sqrt(factors)
    logs = rng.normal(size=(shape.rows, factors)) @ loadings
    logs += 0.5 * rng.normal(size=logs.shape)
    return scale(np.exp(0.5 * logs)).astype(np.float32)


def curved_groups(rng: np.random.Generator, shape: Shape) -> Rows:
    """Student-t groups in six dimensions, bent into the full space by a random network."""
    centres = 1.5 * rng.normal(size=(shape.k, 6))
    shares = 1 / np.arange(1, shape.k + 1)
    group = rng.choice(shape.k, size=shape.rows, p=shares / shares.sum())
    latent = centres[group] + 0.7 * rng.standard_t(4, size=(shape.rows, 6))
    hidden = np.maximum(0, latent @ rng.normal(size=(6, 32)))
    bent = scale(hidden @ rng.normal(size=(32, shape.cols)))
    return (bent + 0.3 * rng.normal(size=bent.shape)).astype(np.float32)


def viewing(rng: np.random.Generator, shape: Shape, tastes: Any, plays: float) -> Rows:
    """Play counts. Each user draws genres from their row of tastes; hits are shared by all."""
    popularity = rng.permutation(1 / np.arange(5, shape.cols + 5))
    genres = tastes.shape[1]
    catalogues = popularity * rng.gamma(0.15, size=(genres, shape.cols))
    activity = 1 + rng.lognormal(np.log(plays), 0.9, size=shape.rows).astype(np.int64)
    by_genre = rng.multinomial(activity, tastes)
    users, items = [], []
    for genre, catalogue in enumerate(catalogues):
        odds = 0.6 * catalogue / catalogue.sum() + 0.4 * popularity / popularity.sum()
        users.append(np.repeat(np.arange(shape.rows, dtype=np.int32), by_genre[:, genre]))
        items.append(rng.choice(shape.cols, size=len(users[-1]), p=odds).astype(np.int32))
    cells = np.concatenate(users), np.concatenate(items)
    ones = np.ones(len(cells[0]), dtype=np.float32)
    return sparse.csr_matrix((ones, cells), shape=(shape.rows, shape.cols))


def one_taste(rng: np.random.Generator, shape: Shape) -> Rows:
    """Started or not, by users who mostly keep to one of 30 genres of unequal size."""
    favourite = rng.choice(30, size=shape.rows, p=rng.dirichlet(np.full(30, 2.0)))
    return normalize(viewing(rng, shape, 0.7 * np.eye(30)[favourite] + 0.01, 20).sign())


def blended_tastes(rng: np.random.Generator, shape: Shape) -> Rows:
    """Log play counts, by users who each blend several of 12 genres."""
    tastes = rng.dirichlet(np.full(12, 0.3), size=shape.rows)
    return normalize(viewing(rng, shape, tastes, 30).log1p())


def light_viewers(rng: np.random.Generator, shape: Shape) -> Rows:
    """Raw play counts, by users with few plays in a couple of 50 genres."""
    tastes = rng.dirichlet(np.full(50, 0.03), size=shape.rows)
    return normalize(viewing(rng, shape, tastes, 8))


# Each family's dense and sparse generator.
FAMILIES: dict[str, tuple[Maker, Maker]] = {
    "groups": (overlapping_groups, one_taste),
    "continuum": (skewed_usage, blended_tastes),
    "held-out": (curved_groups, light_viewers),
}


def generate(family: str, shape: Shape, seed: int) -> Rows:
    return FAMILIES[family][shape.is_sparse](np.random.default_rng(seed), shape)
