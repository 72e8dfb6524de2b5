"""An agent's messages in a log of Inspect."""

import json

from support.conversations import inspect, refund


def log(amount):
    messages = inspect(refund(amount))
    messages[-2] |= {"content": "", "error": {"type": "timeout", "message": "No ticket."}}
    attachments, messages[-1]["content"] = {"f00": messages[-1]["content"]}, "attachment://f00"
    sample = {"id": "lamp", "epoch": 1, "input": "Refund it.", "messages": messages, "attachments": attachments}
    sample["scores"] = {"match": {"value": "C" if amount == 50 else "I"}}
    return json.dumps({"version": 2, "status": "success", "eval": {"task": "t", "model": "m"}, "samples": [sample]})


def test_a_sample_with_tools_keeps_its_conversation(runs):
    case = runs.compare(log(50), log(500), ("json", "json")).get("/case", key="lamp")
    steps = case["transcript"]["steps"]
    assert (case["status"], case["input"], case["transcript"]["first_divergence"]) == ("regressed", "Refund it.", 51)
    assert (steps[-2]["candidate"]["text"], steps[-1]["candidate"]["text"]) == ("No ticket.", "I have refunded $500.")
