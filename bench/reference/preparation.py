"""Clipping, scales, bins and principal components."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.preprocessing import (
    MinMaxScaler,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
    normalize,
)

SCALES = ["minmax", "zscore", "robust", "quantile", "bins", "auto", "none"]


def clip(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Clip at Tukey's fences, or at the 1st and 99th percentiles where the quartiles are equal."""
    clipped, records = frame.copy(), []
    for name, column in frame.items():
        q1, q3 = column.quantile([0.25, 0.75])
        low, high = (q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)) if q1 < q3 else column.quantile([0.01, 0.99])
        record = None
        if low < high:
            clipped[name] = column.clip(low, high)
            record = {"low": low, "high": high, "share": 1 - column.dropna().between(low, high).mean()}
        records.append({"name": name, "clip": record})
    return clipped, records


def bins(column: pd.Series) -> pd.Series:
    """Five equal-frequency bins, with zero in one more, from 0 to 1."""
    levels = (pd.qcut(column[column != 0], 5, labels=False) + 1).reindex(column.index, fill_value=0)
    return (levels - levels.min()) / (levels.max() - levels.min())


def straighten(column: pd.Series) -> pd.Series:
    """Take a log of a skewed column, in units of the 5th percentile of its positive values."""
    if stats.skew(column) <= 1:
        return column
    return np.log1p(column / np.quantile(column[column > 0], 0.05, method="higher"))


def scale(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Fit on the values that are there, and give the median to those that are not."""
    if name == "bins":
        return frame.apply(bins)
    if name == "none":
        return frame - frame.median()
    if name == "quantile":
        ranks = QuantileTransformer(n_quantiles=len(frame)).fit_transform(frame)
        # scikit-learn puts ties at the least value at 0; Shoal gives them their mean rank, like any other ties.
        return pd.DataFrame(ranks, frame.index, frame.columns).mask(frame == frame.min(), (frame.rank() - 1) / (len(frame) - 1))
    if name == "auto":
        frame = frame.apply(straighten)
    scaler = {"minmax": MinMaxScaler, "robust": RobustScaler}.get(name, StandardScaler)().fit(frame)
    return pd.DataFrame(scaler.transform(frame.fillna(frame.median())), frame.index, frame.columns)


def unit(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(normalize(frame), frame.index, frame.columns)


def pca(frame: pd.DataFrame, share: float | None) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Keep a share of the variance, or else the eigenvalues of at least 1. Return the scores and the record."""
    standard = StandardScaler().fit_transform(frame)
    eigenvalues = PCA().fit(standard).explained_variance_ratio_ * frame.shape[1]
    model = PCA(share or int((eigenvalues >= 1).sum()), svd_solver="full").fit(standard)
    scores = pd.DataFrame(model.transform(standard), frame.index)
    # A loading is also the correlation between a column and a component.
    loadings = np.array([frame.corrwith(scores[component]) for component in scores])
    communalities = (loadings**2).sum(axis=0)
    return scores, {
        "columns": frame.columns,
        "eigenvalues": eigenvalues,
        "kept": model.n_components_,
        "variance": model.explained_variance_ratio_.sum(),
        "loadings": loadings,
        "communalities": communalities,
        "weak": frame.columns[communalities < 0.5],
    }
