"""Runs of a classifier, and of a judge beside people."""

import random

TOPICS = ["billing", "refund", "bug", "spam", "legal"]


def predictions(gold, predicted, **more):
    """One letter a case, and a dash for none."""
    return [
        {"id": f"c{n}", "label": one.strip("-"), "prediction": other.strip("-"), **more}
        for n, (one, other) in enumerate(zip(gold, predicted, strict=True))
    ]


def tickets(count=300, trials=1):
    """The candidate takes half of the refunds for billing, never says "legal", and sometimes rambles or is silent."""
    draw = random.Random(7).random  # The one method whose values every Python keeps.
    before, after = [], []
    for n in range(count):
        gold = TOPICS[int(5 * draw() ** 1.8)]
        for trial in range(trials):
            old = gold if draw() < 0.85 else TOPICS[int(5 * draw())]
            new = "billing" if gold == "refund" and draw() < 0.5 else old
            new = "Hard to say" if new == "legal" else None if draw() < 0.02 else new
            item = {"id": f"t{n}", "text": f"Ticket {n}", "label": gold} | ({"trial": trial} if trials > 1 else {})
            before.append(item | {"prediction": old})
            after.append(item | {"prediction": new})
    return before, after


def rated(**fields):
    """Each field's values, case by case."""
    rows = zip(*fields.values(), strict=True)
    return [
        {"id": f"c{n}", "output": f"Answer {n}", **dict(zip(fields, row, strict=True))} for n, row in enumerate(rows)
    ]


def marks(count=60):
    """Out of five. Nobody gives a 2."""
    draw = random.Random(3).random
    judge = [(1, 3, 4, 4, 5, 5)[int(6 * draw())] for _ in range(count)]
    return [mark if draw() < 0.6 else (1, 3, 4, 4, 5)[int(5 * draw())] for mark in judge], judge
