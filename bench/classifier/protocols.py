"""Accuracy and drift experiments, all run through `shoal evaluate`."""

from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Any

from rig import Rig, print_table

UNICAUCA = "unicauca-2019.csv"
STUDY_SIZES = "0=5610,1=566,2=812"
UNGROUPED = ["--label", "cluster", "--ignore", "src_ip_numeric"]
GROUPED = ["--label", "cluster", "--group", "src_ip_numeric"]
OVERSAMPLED = [*UNGROUPED, "--smote-before-split", "--smote"]

# The study's costs, and its cost-sensitive recall and F for low, medium and high.
STUDY = {
    "tree": ("1=10,2=10", (0.967, 0.972, 0.968), (0.981, 0.889, 0.938)),
    "knn": ("1=20,2=20", (0.997, 0.959, 0.954), (0.993, 0.968, 0.975)),
    "part": ("1=15,2=10", (0.975, 0.889, 0.903), (0.976, 0.873, 0.907)),
    "svm": ("1=10,2=20", (0.996, 0.898, 0.856), (0.988, 0.902, 0.899)),
}


def macro(scores: Sequence[Any]) -> str:
    return " / ".join(f"{mean(s[key] for s in scores):.3f}" for key in ("macro_recall", "macro_f"))


def study(rig: Rig) -> None:
    def run(*flags: str) -> str:
        result = rig.evaluate(rig.data / UNICAUCA, *OVERSAMPLED, STUDY_SIZES, "--seed", rig.seeds[0], *flags)
        return macro([result["cost_sensitive"]])

    def rows() -> Iterator[list[str]]:
        for learner, (costs, recall, f) in STUDY.items():
            published = f"{mean(recall):.3f} / {mean(f):.3f}"
            yield [learner, published, run("--learner", learner, "--cost", costs), run("--learner", learner)]
        yield ["auto", "", "", run()]

    header = ["Learner", "The study", "Shoal, the study's costs", "Shoal, searched costs"]
    print_table("The study's protocol: macro recall / macro F", header, rows())


def honest(rig: Rig) -> None:
    def row(learner: str) -> list[str]:
        flags = [*GROUPED, "--thin", STUDY_SIZES, "--learner", learner]
        runs = [rig.evaluate(rig.data / UNICAUCA, *flags, "--seed", seed) for seed in rig.seeds]
        sensitive = [run["cost_sensitive"] for run in runs]
        worst = min(scores["macro_f"] for scores in sensitive)
        return [learner, macro([run["plain"] for run in runs]), macro(sensitive), f"{worst:.3f}"]

    header = ["Learner", "Plain", "Cost-sensitive", "Worst seed's F"]
    print_table("The honest protocol: macro recall / macro F", header, map(row, [*STUDY, "boosting", "auto"]))


def drift(rig: Rig) -> None:
    def row(name: str, file: str, flags: Sequence[object], whole: bool = False, seeds: int = 5) -> list[str]:
        runs = [rig.evaluate(rig.data / file, *flags, "--seed", seed) for seed in rig.seeds[:seeds]]
        scores = [run if whole else run["days"][-1] for run in runs]
        frozen, retrained = ([s[model]["macro_f"] for s in scores] for model in ("frozen", "retrained"))
        return [name, f"{mean(frozen):.3f}", f"{mean(retrained):.3f}", f"{min(retrained):.3f}"]

    def rows() -> Iterator[list[str]]:
        ten_days = ["--shuffle", "--days", 10]
        for name, flags in (("Oversampled", [*OVERSAMPLED, STUDY_SIZES]), ("Real rows only", GROUPED)):
            yield row(f"{name}, steady: day 10", UNICAUCA, [*flags, *ten_days])
            yield row(f"{name}, growing 15% a day: day 10", UNICAUCA, [*flags, *ten_days, "--growth", 0.15])
        unlabelled = [*OVERSAMPLED, "0=56100,1=5660,2=8120", "--shuffle", "--days", 102, "--labelled", 0]
        yield row("After 100 refits with no labels, steady", UNICAUCA, unlabelled, seeds=1)
        yield row("The same, growing 1% a day", UNICAUCA, [*unlabelled, "--growth", 0.01], seeds=1)
        weather = ["--label", "target", "--days", 10]
        yield row("Weather, 5% labelled: periods 2 to 10", "weather.csv", weather, whole=True)
        yield row("Weather, all labelled: periods 2 to 10", "weather.csv", [*weather, "--labelled", 1], whole=True, seeds=1)

    print_table("Retraining: macro F", ["Experiment", "Frozen", "Retrained", "Worst seed"], rows())
