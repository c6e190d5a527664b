"""The description of one segmentation, and its five criteria."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.tree import DecisionTreeRegressor

Json = dict[str, Any]
MIN_SUPPORT, MIN_USERS = 0.08, 5


def divide(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def summary(column: pd.Series) -> Json:
    quartiles = dict(zip(["min", "q1", "median", "q3", "max"], column.quantile([0, 0.25, 0.5, 0.75, 1]), strict=True))
    return {"name": column.name, "missing": column.isna().mean(), "mean": column.mean(), "sd": column.std(ddof=0), **quartiles}


def places(column: pd.Series) -> pd.Series:
    return (column.rank() - 0.5) / column.count()


def feature(column: pd.Series, labels: pd.Series) -> Json:
    """Kruskal and Wallis's H over n - 1 is the share of the ranks' variance that lies between segments."""
    h = stats.kruskal(*(part.dropna() for _, part in column.groupby(labels))).statistic
    return {**summary(column), "explained": h / (column.count() - 1)}


def trait(column: pd.Series, member: pd.Series) -> Json:
    own, everyone, place = column[member].dropna(), column.dropna(), places(column)
    percentile, gap = place[member].mean(), stats.ks_2samp(own, everyone, method="asymp").statistic
    stretched = np.interp(percentile, [place.min(), 0.5, place.max()], [0, 0.5, 1])
    level = ["LOW", "MEDIUM LOW", "MEDIUM", "MEDIUM HIGH", "HIGH"][np.digitize(stretched, [0.2, 0.4, 0.6, 0.8])]
    return {
        **summary(column[member]),
        "level": "AVERAGE" if gap < np.clip(1.36 / np.sqrt(len(own)), 0.1, 0.3) else level,
        "percentile": percentile,
        "gap": gap,
        "sd_ratio": divide(np.std(own), np.std(everyone)),
        "iqr_ratio": divide(stats.iqr(own), stats.iqr(everyone)),
    }


def items(frame: pd.DataFrame, member: pd.Series) -> pd.DataFrame:
    has = frame != 0
    table = pd.DataFrame({"key": has.columns, "users": has[member].sum(), "share": has[member].mean(), "group_share": has.mean()})
    table["lift"] = (table["share"] / table["group_share"]).round(12)
    return table[(table["users"] >= MIN_USERS) & (table["share"] >= MIN_SUPPORT)].sort_values(["users", "key"], ascending=[False, True])


def top(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["lift"] > 1].sort_values("lift", ascending=False, kind="stable").head(10)


def radius(rows: pd.DataFrame) -> float:
    return float(np.sqrt(rows.var(ddof=0).sum()))


def quality(rows: pd.DataFrame, labels: pd.Series) -> Json:
    return {
        "spread": radius(rows - rows.groupby(labels).transform("mean")) / radius(rows),
        "silhouette": metrics.silhouette_score(rows, labels),
        "davies_bouldin": metrics.davies_bouldin_score(rows, labels),
    }


def nearest(numbers: pd.DataFrame, rows: pd.DataFrame, labels: pd.Series, vectors: dict[str, pd.DataFrame], label: int) -> Json:
    """Compare a segment with its nearest, on the numbers and vectors that shape the segments."""
    centres = rows.groupby(labels).mean()
    distances = pd.Series(cdist(centres.loc[[label]], centres)[0], centres.index).drop(label)
    here, there = labels == label, labels == distances.idxmin()
    contrasts = [
        {"feature": name, "here": x[here].mean(), "there": x[there].mean(), "gap": places(x)[here].mean() - places(x)[there].mean()}
        for name, x in numbers.items()
    ]
    overlap = np.nan
    for name, frame in vectors.items():
        ours, theirs = (set(top(items(frame, member))["key"]) for member in (here, there))
        overlap = len(ours & theirs) / len(ours | theirs)
        shares = (frame[there] != 0).mean()
        for key, share in items(frame, here)["share"].sort_index().items():
            if share > shares[key]:
                contrasts.append({"feature": name, "key": key, "here": share, "there": shares[key], "gap": share - shares[key]})
    return {
        "id": f"s{distances.idxmin()}",
        "distance": distances.min(),
        "separation": distances.min() / (radius(rows[here]) + radius(rows[there])),
        "overlap": overlap,
        "contrasts": sorted((c for c in contrasts if abs(c["gap"]) >= 0.05), key=lambda c: -abs(c["gap"]))[:3],
    }


def describe(numbers: pd.DataFrame, rows: pd.DataFrame, labels: pd.Series, vectors: dict[str, pd.DataFrame], profile: list[str]) -> Json:
    shaping_numbers = numbers.drop(columns=profile, errors="ignore")
    shaping_vectors = {name: frame for name, frame in vectors.items() if name == "videos"}
    numbers = numbers.assign(**{f"len({name})": (frame != 0).sum(axis=1) for name, frame in shaping_vectors.items()})
    plane = PCA(2, svd_solver="full").fit(rows)
    points = pd.DataFrame(plane.transform(rows) * np.sign(plane.components_.sum(axis=1)), rows.index)

    segments = []
    for label in sorted(labels.unique()):
        member = labels == label
        ranked = {name: items(frame, member) for name, frame in vectors.items()}
        detail = {
            "traits": [trait(column, member) for _, column in numbers.items()],
            "items": [{"feature": name, "top": top(t).to_dict("records"), "common": t.head(5).to_dict("records")} for name, t in ranked.items()],
            "spread": radius(rows[member]) / radius(rows),
            "nearest": nearest(shaping_numbers, rows, labels, shaping_vectors, label),
            "centre": points[member].mean(),
        }
        segments.append({"id": f"s{label}", "users": member.sum(), "share": member.mean(), "detail": detail})

    judged, sizes = quality(rows, labels), labels.value_counts(normalize=True).sort_index()
    details = [segment["detail"] for segment in segments]
    between = {name: np.average([d["nearest"][name] for d in details], weights=sizes) for name in ["separation", "overlap"]}
    return {
        "segments": segments,
        "groups": [
            {
                **judged,
                "features": [feature(column, labels) for _, column in numbers.items()],
                "map": {"variance": plane.explained_variance_ratio_, "x": points[0], "y": points[1]},
            }
        ],
        "criteria": {
            "homogeneity": {"spread": judged["spread"]},
            "independence": {"silhouette": judged["silhouette"], "davies_bouldin": judged["davies_bouldin"], **between},
            "actionability": {"smallest": sizes.min(), "largest": sizes.max()},
        },
    }


def relevance(numbers: pd.DataFrame) -> list[float]:
    """Every fourth user is held out of the regression trees."""
    held, scores = np.arange(len(numbers)) % 4 == 3, []
    for name, target in numbers.items():
        others = numbers.drop(columns=name)
        tree = DecisionTreeRegressor(min_samples_leaf=max(5, (~held).sum() // 300), random_state=0).fit(others[~held], target[~held])
        scores.append(tree.score(others[held], target[held]))
    return scores


def relations(numbers: pd.DataFrame) -> Json:
    return {"features": numbers.columns, "correlation": numbers.corr().to_numpy(), "scatter": [numbers[name] for name in numbers]}


def add_values(described: Json, labels: pd.Series, value: pd.Series) -> None:
    means, totals = value.groupby(labels).mean(), value.groupby(labels).sum()
    for segment, mean, total in zip(described["segments"], means, totals, strict=True):
        segment["detail"]["value"] = {"mean": mean, "share": total / value.sum(), "lift": mean / value.mean()}
    described["criteria"]["actionability"]["value_lift"] = means.max() / value.mean()


def add_offers(described: Json, name: str, rules: list[Json]) -> None:
    best = []
    for segment in described["segments"]:
        detail, alone = segment["detail"], [{"segmentation": name, "segment": segment["id"]}]
        detail["offers"] = sorted((rule for rule in rules if rule["when"] == alone), key=lambda rule: -rule["lift"]) or None
        best.append(max(ranked[0]["lift"] for ranked in [detail["offers"], *(i["top"] for i in detail["items"])] if ranked))
    described["criteria"]["actionability"]["top_lift"] = np.average(best, weights=[segment["users"] for segment in described["segments"]])


def add_stability(described: Json, previous: pd.Series, labels: pd.Series) -> None:
    now = labels[previous.index]
    moves = pd.crosstab(previous, now).stack()
    described["moves"] = [{"from": f"s{a}", "to": f"s{b}", "users": users} for (a, b), users in moves.items() if users]
    described["criteria"]["stability"] = {"previous": metrics.adjusted_rand_score(previous, now), "moved": (previous != now).mean(), "compared": len(now)}
    for segment, stayed in zip(described["segments"], metrics.recall_score(previous, now, average=None), strict=True):
        segment["detail"]["stayed"] = stayed
