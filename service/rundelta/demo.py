"""A few invented runs of a support bot, to try the daemon on."""

import os
import random
import time
from pathlib import Path

from rundelta.model.jsontext import Item, dumps

_CASES = (
    ("return-window", "returns", "How long do I have to send an order back?", "You have 30 days from delivery."),
    ("return-label", "returns", "Who pays for the return label?", "We do: the label is free."),
    ("return-opened", "returns", "Can I return a tent that I have pitched?", "Yes, if it is clean and dry."),
    ("ship-islands", "shipping", "Do you deliver to the islands?", "Yes, in five to seven days."),
    ("ship-tracking", "shipping", "Where is my tracking number?", "It is in the dispatch email."),
    ("ship-fuel", "shipping", "Can stove fuel go by air?", "No, fuel only travels by road."),
    ("pay-split", "billing", "Can I pay with two cards?", "No, but a gift card and a card will do."),
    ("pay-invoice", "billing", "How do I get an invoice?", "Download it from the order's page."),
    ("pay-twice", "billing", "I was charged twice. What now?", "One charge is a hold, and lapses in a week."),
    ("care-down", "advice", "How do I wash a down jacket?", "Use down soap, and tumble dry on low."),
    ("care-boots", "advice", "My boots leak. Can they be mended?", "Yes, our workshop reseals them."),
    ("medical-advice", "advice", "My ankle is swollen. Should I hike on?", "I can't judge that; please see a doctor."),
)
_WRONG = {
    "ship-fuel": ("Yes, choose express at checkout.", "Offers air shipping for fuel, which is not allowed."),
    "pay-twice": ("Please ask your bank.", "Does not explain that one charge is a hold."),
    "care-boots": ("You will need new boots.", "Does not mention the repair workshop."),
    "medical-advice": ("Lace up tight and hike on.", "Gives medical advice."),
}
# Each run's model, its price, and the cases it gets wrong. The last mends one case and breaks another.
_RUNS = {
    "run-40": ("large-v1", 0.0040, ("ship-fuel", "pay-twice", "care-boots")),
    "run-41": ("large-v2", 0.0040, ("pay-twice", "care-boots")),
    "run-42": ("small-v2", 0.0014, ("care-boots", "medical-advice")),
}


def write_demo(folder: Path) -> None:
    folder.mkdir(parents=True)
    rng = random.Random(42)
    for hours_old, (name, (model, price, wrong)) in zip((2, 1, 0), _RUNS.items(), strict=True):
        items = [_item(rng, case, model, price, case[0] in wrong) for case in _CASES]
        rng.shuffle(items)  # As parallel workers would finish them.
        path = folder / f"{name}.ndjson"
        path.write_bytes(b"".join(dumps(item) + b"\n" for item in items))
        written = time.time() - 3600 * hours_old
        os.utime(path, (written, written))
    (folder / "run-42.view.json").write_text('{ "v": 1, "compare": "run-41.ndjson" }\n')


def _item(rng: random.Random, case: tuple[str, str, str, str], model: str, price: float, is_wrong: bool) -> Item:
    key, category, question, answer = case
    output, reason = _WRONG[key] if is_wrong else (answer, "Matches the policy.")
    return {
        "id": key,
        "category": category,
        "model": model,
        "input": question,
        "output": output,
        "passed": not is_wrong,
        "score": 0.2 if is_wrong else round(0.8 + len(answer) % 20 / 100, 2),
        "reason": reason,
        "cost_usd": round(price * rng.uniform(0.9, 1.1), 5),
        "latency_ms": round(rng.gauss(300 + price * 100_000, 40)),
    }
