"""The job in usage.yaml, with pandas, DuckDB or Polars, and scikit-learn: peers.py PEER FILE DIR.

`pandas` reads and writes CSV as it does by default, and `pandas-arrow` with Arrow. K-means makes one
start on a sample as large as Shoal's. No peer validates records or describes the segments, as Shoal does.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

K = 8
SAMPLE = 100_000
FEATURES = ["records", "spend", "mean_charge", "recency", "calls", "texts", "call_seconds", "data_bytes"]


def cluster(features: NDArray[np.float64]) -> NDArray[np.int32]:
    rows = StandardScaler().fit_transform(features)
    sample = np.random.default_rng(1).choice(len(rows), min(SAMPLE, len(rows)), replace=False)
    return KMeans(K, n_init=1, random_state=1).fit(rows[sample]).predict(rows)


def with_pandas(path: Path, out: Path, arrow: bool) -> None:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    columns = ["msisdn", "at", "service", "seconds", "bytes", "charge"]
    if arrow:
        events = pd.read_csv(path, engine="pyarrow", usecols=columns)
    else:
        events = pd.read_csv(
            path, usecols=columns, dtype={"service": "category"}, parse_dates=["at"], date_format="ISO8601"
        )
    events["voice"], events["sms"] = events["service"] == "voice", events["service"] == "sms"
    users = events.groupby("msisdn", sort=False).agg(
        records=("charge", "size"),
        spend=("charge", "sum"),
        mean_charge=("charge", "mean"),
        recency=("at", "max"),
        calls=("voice", "sum"),
        texts=("sms", "sum"),
        call_seconds=("seconds", "sum"),
        data_bytes=("bytes", "sum"),
    )
    users["recency"] = (events["at"].max() - users["recency"]).dt.total_seconds() / 86400
    segments = pd.DataFrame({"user": users.index, "segment": cluster(users[FEATURES].to_numpy(float))})
    for name, table in {"features.csv": users.reset_index(names="user"), "assignments.csv": segments}.items():
        if arrow:
            pyarrow.csv.write_csv(pa.Table.from_pandas(table), out / name)
        else:
            table.to_csv(out / name, index=False)


def with_duckdb(path: Path, out: Path) -> None:
    import duckdb

    db = duckdb.connect()
    db.execute(
        """
        CREATE TABLE users AS
        SELECT msisdn AS user, count(*) AS records, sum(charge) AS spend, avg(charge) AS mean_charge,
            (max(epoch(max("at"))) OVER () - epoch(max("at"))) / 86400 AS recency,
            count(*) FILTER (service = 'voice') AS calls, count(*) FILTER (service = 'sms') AS texts,
            coalesce(sum(seconds), 0)::DOUBLE AS call_seconds, coalesce(sum(bytes), 0)::DOUBLE AS data_bytes
        FROM read_csv(?, types = {'at': 'TIMESTAMP'}) GROUP BY msisdn
        """,
        [str(path)],
    )
    users = db.table("users").fetchnumpy()
    segments = cluster(np.column_stack([users[name] for name in FEATURES]))
    db.register("segments", {"user": users["user"], "segment": segments})
    db.table("users").write_csv(str(out / "features.csv"))
    db.sql("FROM segments").write_csv(str(out / "assignments.csv"))


def with_polars(path: Path, out: Path) -> None:
    import polars as pl

    types = {"msisdn": pl.String, "at": pl.Datetime("us", "UTC")}
    amounts = dict.fromkeys(["seconds", "bytes", "charge"], pl.Float64)
    latest = pl.col("recency")
    users = (
        pl.scan_csv(path, schema_overrides={**types, **amounts})
        .group_by(user="msisdn")
        .agg(
            records=pl.len(),
            spend=pl.sum("charge"),
            mean_charge=pl.mean("charge"),
            recency=pl.max("at"),
            calls=(pl.col("service") == "voice").sum(),
            texts=(pl.col("service") == "sms").sum(),
            call_seconds=pl.sum("seconds"),
            data_bytes=pl.sum("bytes"),
        )
        .with_columns(recency=(latest.max() - latest).dt.total_microseconds() / 86_400e6)
        .collect(engine="streaming")
    )
    segments = cluster(users.select(FEATURES).cast(pl.Float64).to_numpy())
    users.write_csv(out / "features.csv")
    users.select("user", segment=pl.Series(segments)).write_csv(out / "assignments.csv")


if __name__ == "__main__":
    peer, source, directory = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    directory.mkdir(exist_ok=True)
    if peer == "duckdb":
        with_duckdb(source, directory)
    elif peer == "polars":
        with_polars(source, directory)
    else:
        with_pandas(source, directory, arrow=peer == "pandas-arrow")
