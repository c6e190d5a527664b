"""What a data team would fit by hand. No peer sees an event after its cut-off."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from lifetimes import BetaGeoFitter, GammaGammaFitter

DAY = pd.Timedelta(days=1)
SMALL_TREES = {"num_leaves": 8, "learning_rate": 0.03, "min_data_in_leaf": 100, "num_iterations": 200}


@dataclass(frozen=True)
class Answers:
    """By user: the chance of another event, or any ranking of it, and the expected spend."""

    chance: pd.Series
    spend: pd.Series | None = None


def features(events: pd.DataFrame, cutoff: pd.Timestamp, days: int) -> pd.DataFrame:
    past = events[events["at"] <= cutoff]
    age = (cutoff - past["at"]) / DAY
    decay = 0.5 ** (age / days)
    return (
        past.assign(age=age, day=np.floor(age), decay=decay, decayed=decay * past["amount"])
        .groupby("user")
        .agg(
            count=("age", "size"),
            days=("day", "nunique"),
            spend=("amount", "sum"),
            mean=("amount", "mean"),
            recency=("day", "min"),
            tenure=("day", "max"),
            decayed_count=("decay", "sum"),
            decayed_spend=("decayed", "sum"),
        )
    )


def outcomes(events: pd.DataFrame, cutoff: pd.Timestamp, days: int) -> pd.DataFrame:
    known = np.unique(events.loc[events["at"] <= cutoff, "user"])
    later = events[(events["at"] > cutoff) & (events["at"] <= cutoff + days * DAY)].groupby("user")["amount"]
    return pd.DataFrame({"returned": (later.size() > 0) * 1, "spend": later.sum()}).reindex(known, fill_value=0)


def boosted(events: pd.DataFrame, cutoff: pd.Timestamp, days: int, settings: dict[str, Any], loss: str) -> Answers:
    earlier = [cutoff - (days + k * days // 3) * DAY for k in range(3)]
    x = pd.concat([features(events, day, days) for day in earlier])
    y = pd.concat([outcomes(events, day, days) for day in earlier])
    now = features(events, cutoff, days)

    def fit(target: str, objective: str) -> pd.Series:
        chosen = {**settings, "objective": objective, "num_threads": 1, "verbose": -1}
        return pd.Series(lightgbm.train(chosen, lightgbm.Dataset(x, y[target])).predict(now), now.index)

    return Answers(fit("returned", "binary"), fit("spend", loss))


def buy_till_you_die(now: pd.DataFrame, days: int) -> Answers:
    repeats, age = now["days"] - 1, now["tenure"]
    history = repeats, age - now["recency"], age
    timing = BetaGeoFitter(penalizer_coef=1e-4).fit(*history)
    r, alpha = timing.params_["r"], timing.params_["alpha"]
    silent = ((alpha + age) / (alpha + age + days)) ** (r + repeats)
    chance = timing.conditional_probability_alive(*history) * (1 - silent)
    purchases = timing.conditional_expected_number_of_purchases_up_to_time(days, *history)
    mean = now["spend"] / now["days"]
    repeaters = (repeats > 0) & (mean > 0)
    value = GammaGammaFitter().fit(now["days"][repeaters], mean[repeaters])
    return Answers(chance, (purchases * value.conditional_expected_average_profit(now["days"], mean)).fillna(0))


def answer(events: pd.DataFrame, cutoff: pd.Timestamp, days: int) -> Iterator[tuple[str, Answers]]:
    now = features(events, cutoff, days)
    yield "Recency alone", Answers(-now["recency"])
    yield "LightGBM, defaults", boosted(events, cutoff, days, {}, "regression")
    yield "LightGBM, tuned", boosted(events, cutoff, days, SMALL_TREES, "tweedie")
    yield "BG/NBD (`lifetimes`)", buy_till_you_die(now, days)
