"""The distance table, neighbours, predictions and their held-out errors."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

NEIGHBOURS, MIN_SHARED, DAMPING, SEED = 2, 25, 3, 1
PRIORS = [0.25, 0.5, 1, 2, 4, 8, 16]
WORD = 2**64


class Fit:
    """viewed has a row for each ad and a column for each show, with NaN where the ad did not run."""

    def __init__(self, viewed: pd.DataFrame) -> None:
        self.viewed, self.cells = viewed, viewed.stack().dropna()
        self.limit = np.sqrt(np.average(viewed.var(), weights=viewed.count() - 1))
        self.typical = (viewed.sum() + DAMPING * self.cells.mean()) / (viewed.count() + DAMPING)
        self.pairs = {show: self.compare(show) for show in viewed}

    def compare(self, show: str) -> pd.DataFrame:
        gaps = self.viewed.rsub(self.viewed[show], axis=0)
        table = pd.DataFrame({"shared": gaps.count(), "distance": gaps.abs().mean(), "offset": gaps.mean(), "deviation": gaps.std()})
        return table.assign(show=table.index, kept=(table["shared"] >= MIN_SHARED) & (table["deviation"] <= self.limit))

    def kept(self, show: str) -> pd.DataFrame:
        return self.pairs[show].drop(show).query("kept").drop(columns="kept").sort_values("distance")

    def predict(self, ad: str, show: str, prior: float) -> dict[str, float]:
        ran = self.viewed.loc[ad].drop(show).dropna()
        span = self.cells.min(), self.cells.max()
        baseline = np.clip(self.typical[show] + (ran - self.typical).sum() / (len(ran) + DAMPING), *span)
        near = self.kept(show).join(ran.rename("value")).dropna().head(NEIGHBOURS)
        if near.empty:
            return dict.fromkeys(["nearest", "corrected", "blended"], baseline)
        corrected = (near["value"] + near["offset"]).mean()
        blended = np.average([corrected, baseline], weights=[len(near), prior])
        return {"nearest": near["value"].mean(), "corrected": np.clip(corrected, *span), "blended": np.clip(blended, *span)}


def is_held_out(ad: str, show: str) -> bool:
    """Pick a tenth of the cells as Shoal does: by FNV-1a and SplitMix64's finaliser."""

    def fnv(text: str) -> int:
        h = 0xCBF29CE484222325
        for byte in text.encode():
            h = (h ^ byte) * 0x100000001B3 % WORD
        return h

    def mix(x: int) -> int:
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
        x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
        return x ^ x >> 31

    return mix(mix((fnv(ad) + SEED) % WORD) ^ fnv(show)) < WORD // 10


def held_out(viewed: pd.DataFrame) -> tuple[dict[str, Any], float]:
    """Return each prediction's errors on held-out cells, and the best prior."""
    train = viewed.mask([[is_held_out(ad, show) for show in viewed] for ad in viewed.index])
    fit, whole = Fit(train), Fit(viewed)
    cells = viewed.where(train.isna())[train.count(axis=1) > 0].stack().dropna()
    by_prior = {prior: pd.DataFrame([fit.predict(ad, show, prior) for ad, show in cells.index]) for prior in PRIORS}
    prior = min(PRIORS, key=lambda p: metrics.mean_squared_error(cells, by_prior[p]["blended"]))
    guesses = by_prior[prior].assign(ad_mean=[train.loc[ad].mean() for ad, _ in cells.index], show_mean=[train[show].mean() for _, show in cells.index])
    errors = {name: {"mae": metrics.mean_absolute_error(cells, g), "rmse": metrics.root_mean_squared_error(cells, g)} for name, g in guesses.items()}
    sets = [[set(f.kept(show).head(NEIGHBOURS).index) for f in (fit, whole)] for show in viewed]
    return {
        "cells": len(cells),
        "covered": np.mean([train.loc[ad, fit.kept(show).index].notna().any() for ad, show in cells.index]),
        "agreement": np.mean([len(a & b) / len(a | b) for a, b in sets if a | b]),
        **errors,
    }, prior


def describe(viewed: pd.DataFrame) -> dict[str, Any]:
    fit, (scores, _) = Fit(viewed), held_out(viewed)
    cells = [fit.pairs[show].assign(kept=fit.pairs[show]["kept"].map({True: True, False: None})) for show in viewed]
    affinity = {
        "options": {"max_deviation": fit.limit},
        "method": min(["nearest", "corrected", "blended"], key=lambda method: scores[method]["rmse"]),
        "held_out": scores,
        "shows": [{"name": show, "ads": x.count(), "mean": x.mean(), "neighbours": fit.kept(show).head(NEIGHBOURS).to_dict("records")} for show, x in viewed.items()],
        "table": {"shows": viewed.columns, "cells": [row[["shared", "distance", "deviation", "kept"]].to_dict("records") for row in cells]},
    }
    return {"affinity": affinity, "criteria": criteria(fit, scores)}


def criteria(fit: Fit, scores: dict[str, Any]) -> dict[str, Any]:
    viewed = fit.viewed
    near = {show: fit.kept(show).head(NEIGHBOURS)["distance"] for show in viewed}
    known = {show: pairs.drop(show).query(f"shared >= {MIN_SHARED}")["distance"] for show, pairs in fit.pairs.items()}
    others = np.average([known[show].drop(near[show].index).min() for show in viewed], weights=[len(near[show]) for show in viewed])
    means, methods = ["ad_mean", "show_mean"], ["nearest", "corrected", "blended"]
    return {
        "homogeneity": {"spread": pd.concat(near).mean() / pd.concat(known).mean()},
        "independence": {"separation": others / pd.concat(near).mean()},
        "actionability": {"top_lift": min(scores[name]["rmse"] for name in means) / min(scores[name]["rmse"] for name in methods)},
    }


def predictions(viewed: pd.DataFrame) -> list[dict[str, dict[str, float]]]:
    """Predict the first five ads on every show."""
    fit, (_, prior) = Fit(viewed), held_out(viewed)
    return [{show: fit.predict(ad, show, prior) for show in viewed} for ad in viewed.index[:5]]
