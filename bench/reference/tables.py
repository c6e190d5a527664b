"""Cross-tables, and association rules by brute force."""

from itertools import combinations
from typing import Any

import pandas as pd
from scipy.stats import binomtest, contingency, norm


def cross(rows: pd.Series, columns: pd.Series) -> dict[str, Any]:
    table = pd.crosstab(rows, columns).to_numpy()
    return {
        "rows": {"totals": table.sum(axis=1)},
        "columns": {"totals": table.sum(axis=0)},
        "association": contingency.association(table, method="cramer"),
        "users": table,
        "share": pd.crosstab(rows, columns, normalize="index").to_numpy(),
        "lift": table / contingency.expected_freq(table),
    }


def rules(segments: pd.DataFrame, bought: pd.DataFrame) -> list[dict[str, Any]]:
    def buyers(when: dict[str, int], product: str) -> pd.Series:
        return bought[product][(segments[list(when)] == pd.Series(when)).all(axis=1)] if when else bought[product]

    found = []
    for names in (list(names) for size in (1, 2) for names in combinations(segments, size)):
        for when in segments[names].drop_duplicates().to_dict("records"):
            for product in bought:
                fit = buyers(when, product)
                simpler = max(buyers(dict(part), product).mean() for size in range(len(when)) for part in combinations(when.items(), size))
                lift = fit.mean() / bought[product].mean()
                floor = binomtest(int(fit.sum()), len(fit)).proportion_ci(1 - 2 * norm.sf(3), method="wilson").low
                if fit.sum() >= 5 and lift >= 1.1 and floor > simpler:
                    conditions = [{"segmentation": name, "segment": f"s{label}"} for name, label in when.items()]
                    figures = {"buyers": fit.sum(), "support": fit.sum() / len(bought), "confidence": fit.mean(), "lift": lift, "floor": floor}
                    found.append({"product": product, "when": conditions, **figures})
    return sorted(found, key=lambda rule: -rule["floor"])
