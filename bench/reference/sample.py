"""A seeded sample of users, with the awkward cases in it: ties, zeros, outliers and missing values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

SIZE = 300
SHAPING = ["spend", "orders", "recency", "rooms", "suite", "lead", "noise"]
SCALED = ["spend", "recency", "data"]


@dataclass
class Users:
    """Each frame has a row for each user. Vectors have a column for each key; segments count from 1."""

    numbers: pd.DataFrame
    country: pd.DataFrame
    videos: pd.DataFrame
    genres: pd.DataFrame
    bought: pd.DataFrame
    viewed: pd.DataFrame
    segments: pd.DataFrame
    previous: pd.Series


def make() -> Users:
    rng = np.random.RandomState(5)  # the legacy generator's stream is the same in every release
    ids = [f"user{i:03}" for i in range(SIZE)]
    value = rng.choice(4, SIZE, p=[0.4, 0.3, 0.2, 0.1])
    taste = np.where(rng.rand(SIZE) < 0.25, value % 3, rng.choice(3, SIZE))

    orders = 1 + rng.poisson(np.array([0.3, 2, 5, 12])[value])
    recency = rng.normal(np.array([300, 120, 200, 30])[value], 25)
    numbers = pd.DataFrame(
        {
            "spend": orders * rng.lognormal(3.5, 0.4, SIZE),
            "orders": orders,
            "recency": recency,
            "rooms": np.where(rng.rand(SIZE) < 0.12, 1 + rng.geometric(0.3, SIZE), 1),  # equal quartiles
            "suite": np.arange(SIZE) == 7,  # equal 1st and 99th percentiles too
            "lead": np.where(rng.rand(SIZE) < 0.1, np.nan, rng.normal(recency / 4, 20)),
            "noise": rng.normal(0, 1, SIZE),
            "data": np.where(np.argsort(np.argsort(value + rng.rand(SIZE) * 1.5)) < 100, 0, rng.lognormal(8 + value / 2, 1.2)),
        },
        index=ids,
        dtype=float,
    ).round(3)

    country = np.where(rng.rand(SIZE) < 0.4, value, rng.choice(6, SIZE))
    reach = 0.45 / (1 + np.arange(150) // 3) ** 0.7
    started = rng.rand(SIZE, 150) < reach * np.where(np.arange(150) % 3 == taste[:, None], 2, 0.4)
    started[np.arange(SIZE), taste] = True
    videos = pd.DataFrame(started, ids, [f"video{i:03}" for i in range(150)], dtype=float)
    chances = {
        "data": np.where(value == 1, 0.6, 0.1),
        "roaming": np.where((value == 0) & (taste == 2), 0.9, 0.05),
        "texts": np.full(SIZE, 0.3),
        "voice": np.where(taste == 0, 0.5, 0.1),
    }
    appeal = rng.normal(55, 12, (SIZE, 3))[:, np.arange(12) % 3] + rng.normal(0, 5, 12) + rng.normal(0, 4, (SIZE, 12))
    viewed = pd.DataFrame(np.where(rng.rand(SIZE, 12) < 0.35, appeal.round(1), np.nan), ids, [f"show{i:02}" for i in range(12)])
    return Users(
        numbers=numbers,
        country=pd.get_dummies(pd.Series(np.array(["DE", "ES", "FR", "GB", "PT", "US"])[country], ids), dtype=float),
        videos=videos.loc[:, videos.sum() > 0],
        genres=videos.T.groupby([f"genre{i % 3}{i // 50}" for i in range(150)]).sum().T,
        bought=pd.DataFrame({product: rng.rand(SIZE) < p for product, p in chances.items()}, ids, dtype=float),
        viewed=viewed,
        segments=pd.DataFrame({"value": value + 1, "taste": taste + 1}, ids),
        previous=pd.Series(np.where(rng.rand(SIZE) < 0.15, rng.choice(4, SIZE), value) + 1, ids).iloc[20:],
    )


def related() -> pd.DataFrame:
    """Trees on 300 users differ with every tie, so relevance gets 8,000 more, by a formula that the Go test repeats."""
    a, b, c, d, e = (np.sin(np.arange(8000.0) ** 2 * np.sqrt(prime)) for prime in (2, 3, 5, 7, 11))
    return pd.DataFrame({"spend": a, "orders": b, "recency": a + b + c / 4, "lead": a * b + d / 4, "noise": e})


def records(users: Users) -> list[dict[str, Any]]:
    vectors = {"videos": users.videos, "genres": users.genres, "bought": users.bought, "viewed": users.viewed}
    return [
        {
            "id": user,
            "numbers": users.numbers.loc[user].dropna().to_dict(),
            "country": users.country.loc[user].idxmax(),
            "vectors": {name: frame.loc[user].replace(0, np.nan).dropna().to_dict() for name, frame in vectors.items()},
            "segments": users.segments.loc[user].to_dict(),
            "previous": users.previous.get(user, 0),
        }
        for user in users.numbers.index
    ]
