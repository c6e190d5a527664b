"""The benchmark's job for Quix Streams. Arguments: brokers, input topic, output topic, model folder, state folder."""

import math
import sys
from pathlib import Path
from typing import Any

from quixstreams import Application, State

SERVICES = {"voice": 0, "video": 4, "music": 8, "games": 12}


def main(brokers: str, source: str, output: str, models: str, folder: str) -> None:
    rows = [line.split() for line in Path(models, "model.txt").read_text().splitlines()]
    model = [("s" + row[0], [float(x) for x in row[1:]]) for row in rows]

    def fold(event: dict[str, Any], state: State) -> dict[str, str] | None:
        features, was = state.get("user", ([0.0] * 16, ""))
        at = SERVICES[event["service"]]
        for i, value in enumerate((1, event["amount"], event["minutes"], event["megabytes"])):
            features[at + i] += value
        segment = min(model, key=lambda entry: math.dist(features, entry[1]))[0]
        state.set("user", (features, segment))
        return None if segment == was else {"user": event["user_id"], "segmentation": "usage", "from": was, "to": segment}

    app = Application(
        broker_address=brokers,
        consumer_group=output,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1.0,
        state_dir=folder,
        loglevel="WARNING",
    )
    changes = app.dataframe(app.topic(source)).apply(fold, stateful=True)
    changes.filter(lambda change: change is not None).to_topic(app.topic(output))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
