"""Writes a suite's runs from each case's outcomes."""

PASSED = {"P": True, "F": False}


def write_history(runs, more=lambda run: {}, **timelines):
    """A letter a run: P passes, F fails, E errors and - is absent. `more` gives fields for all of a run's items."""
    for run, letters in enumerate(zip(*timelines.values(), strict=True)):
        items = [
            {"id": key, **({"passed": PASSED[letter]} if letter in PASSED else {"error": "Timed out."}), **more(run)}
            for key, letter in zip(timelines, letters, strict=True)
            if letter != "-"
        ]
        runs.write(f"run-{run}.ndjson", items)


def write_benchmarks(runs, **timings):
    for run, values in enumerate(zip(*timings.values(), strict=True)):
        items = [{"name": name, "time_ms": round(value, 3)} for name, value in zip(timings, values, strict=True)]
        runs.write(f"run-{run}.ndjson", items)
