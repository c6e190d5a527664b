"""Write the values that the report's tests expect, from scikit-learn, SciPy and pandas alone.

    python bench/reference/expected.py [--check]

It makes a seeded sample of users with fixed segments, works out every statistic of the report for
stages/describe/testdata/reference.yaml, and writes both beside that spec. With --check it only compares.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import ads
import numpy as np
import pandas as pd
import preparation
import sample
import segments
import tables

TESTDATA = Path(__file__).parents[2] / "stages" / "describe" / "testdata"


def plain(value: Any) -> Any:
    """Return the value as JSON's types, with None for NaN and nine significant digits."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series | pd.Index):
        return [plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.9g}") if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


def report(users: sample.Users) -> dict[str, Any]:
    """Return the expected parts of the report, with its segmentations keyed by name."""
    numbers, value, taste = users.numbers, users.segments["value"], users.segments["taste"]
    clipped, clips = preparation.clip(numbers[sample.SHAPING])
    rows = preparation.scale(clipped, "minmax")
    described = {
        "value": segments.describe(numbers[[*sample.SHAPING, "data"]], rows, value, {"country": users.country}, profile=["data"]),
        "taste": segments.describe(numbers[[]], preparation.unit(users.videos), taste, {"videos": users.videos, "genres": users.genres}, profile=["genres"]),
    }
    group = described["value"]["groups"][0]
    group["prepared"] = clips
    group["relations"] = segments.relations(numbers[sample.SHAPING])
    segments.add_values(described["value"], value, numbers["spend"])
    segments.add_stability(described["value"], users.previous, value)
    rules = tables.rules(users.segments, users.bought)
    for name, segmentation in described.items():
        segments.add_offers(segmentation, name, rules)

    for name, share in [("kaiser", None), ("variance", 0.9)]:
        scores, pca = preparation.pca(preparation.scale(numbers[sample.SHAPING], "zscore"), share)
        described[name] = {"groups": [{"pca": pca, **segments.quality(scores, value)}]}
    described["shows"] = ads.describe(users.viewed)
    return {
        "segmentations": described,
        "crosses": [tables.cross(value, taste)],
        "offers": {"rules": rules},
    }


def main() -> int:
    users = sample.make()
    scaled = users.numbers[sample.SCALED]
    files = {
        "users.json": sample.records(users),
        "expected.json": {
            "report": report(users),
            "rows": {name: preparation.scale(scaled, name).to_numpy()[:25] for name in preparation.SCALES},
            "relevance": segments.relevance(sample.related()),
            "predictions": ads.predictions(users.viewed),
        },
    }
    for name, content in files.items():
        text = json.dumps(plain(content), separators=(",", ":")) + "\n"
        if "--check" not in sys.argv:
            (TESTDATA / name).write_text(text)
        elif (TESTDATA / name).read_text() != text:
            print(f"{TESTDATA / name} differs from this calculation", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
