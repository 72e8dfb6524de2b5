"""Runs of several models, as files and as run directories, and their matrix."""

import json

import yaml

from support.files import verdicts, write_run


def passing(count, of, **more):
    """The first `count` of the cases pass."""
    return verdicts("P" * count + "F" * (of - count), **more)


def scored(values, **more):
    return [{"id": f"c{number}", "score": value, **more} for number, value in enumerate(values)]


def priced(items, cost):
    """Each case costs `cost` on average, and its neighbour a little more or less."""
    return [item | {"cost_usd": cost * (1.1 if number % 2 else 0.9)} for number, item in enumerate(items)]


def write_directory(folder, judges, report=None, summary=None, **result):
    """A run directory. `judges` gives each judge's values, case by case."""
    cases = {
        f"c{number}": {
            judge: {"value": value, "rationale": "So it is."} for judge, value in zip(judges, row, strict=True)
        }
        for number, row in enumerate(zip(*judges.values(), strict=True))
    }
    write_run(folder / "run_result.json", json.dumps({"exit_code": 0, "model": "bot"} | result))
    write_run(folder / "summary.yaml", yaml.dump({"run_id": folder.name, "per_case": cases} | (summary or {})))
    if report is not None:
        write_run(folder / "report.html", report)


def write_models(runs, **models):
    """Each model's runs, as lists of items."""
    for model, repeats in models.items():
        for number, items in enumerate(repeats, 1):
            runs.write(f"{model}-{number}.ndjson", [{"model": model} | item for item in items])


class Matrix(dict):
    """The reply for a test's own folder, with its lists by name."""

    def __init__(self, runs, **parameters):
        super().__init__(runs.daemon.get("/matrix", folder=runs.name, **parameters))
        self.groups = {group["name"]: group for group in self["groups"]}
        self.metrics = {metric["name"]: metric for metric in self["metrics"]}
        self.warnings = {warning["code"]: warning["detail"] for warning in self["warnings"]}
        self.badges = {name: group["badges"] for name, group in self.groups.items() if group["badges"]}
        self.text = {name: section["text"] for name, section in self["analysis"].items()}

    def means(self, metric):
        return {name: group["metrics"][metric]["mean"] for name, group in self.groups.items()}

    def contrasts(self, metric):
        return {(each["baseline"], each["candidate"]): each for each in self["contrasts"] if each["metric"] == metric}


OLD_ANOVA = {
    "anova": {"method": "Repeated measures", "alpha": 0.05, "factor": "model", "f_statistic": 1.5, "p_value": 0.25,
              "significant": False},
    "design": {"factors": {"model": ["big", "small"]}, "n_cases": 11, "replications": 2, "excluded_cases": ["c7"]},
}  # fmt: skip
NEW_ANOVA = {
    "anova": {
        "method": "Mixed effects", "alpha": 0.05, "correction": "holm", "family_size": 2,
        "p_values": {"model": 0.004, "model:effort": 0.3}, "p_adjusted": {"model": 0.008, "model:effort": 0.3},
        "significant": {"model": True, "model:effort": False},
    },
    "contrasts": {"model": {"correction": "holm", "family_size": 2, "contrast_type": "reference-cell", "pairs": [
        {"a": "big", "b": "small", "estimate": 0.25, "se": 0.07, "p_raw": 0.002, "p_adjusted": 0.004,
         "significant": True},
        {"a": "big", "b": "tiny", "estimate": None, "p_raw": None, "significant": False, "reason": "no variance"},
    ]}},
    "per_judge": {
        "correction": "bh",
        "judges": {"polite": {"n_cases": 12, "terms": {"model": {"p_raw": 0.02, "p_adjusted": 0.06,
                                                                 "significant": False}}}},
        "excluded": [{"judge": "valid", "reason": "It never varies."}],
    },
}  # fmt: skip
