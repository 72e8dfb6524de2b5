"""A list of chat messages gives a case its input, its output and its steps, whoever wrote it."""

import json
import random
import uuid

import pytest

from rundelta.meaning.fields.conversations import conversation
from support.command import rundelta


def fresh():
    return uuid.uuid4().hex


def openai(system, question, answer, order="A1"):
    call = {
        "id": fresh(),
        "type": "function",
        "function": {"name": "lookup", "arguments": json.dumps({"order": order})},
    }
    return [
        {"role": "system", "content": system},
        {"role": "user", "content": question, "created": random.random()},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "name": "lookup", "content": "found"},
        {"role": "assistant", "content": answer},
    ]


def responses(system, question, answer, order="A1"):
    return [
        {"role": "developer", "content": system},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": question}]},
        {"type": "reasoning", "id": fresh(), "summary": [], "encrypted_content": fresh()},
        {"type": "function_call", "call_id": fresh(), "name": "lookup", "arguments": f'{{"order":"{order}"}}'},
        {"type": "function_call_output", "call_id": fresh(), "output": "found"},
        {"type": "message", "id": fresh(), "role": "assistant", "content": [{"type": "output_text", "text": answer}]},
    ]


def anthropic(system, question, answer, order="A1"):
    use = {"type": "tool_use", "id": fresh(), "name": "lookup", "input": {"order": order}}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": [{"type": "text", "text": "found"}]}
    return [
        {"role": "user", "content": [{"type": "text", "text": question}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": fresh(), "signature": fresh()}, use]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": [{"type": "text", "text": answer}]},
    ]


def langchain(system, question, answer, order="A1"):
    call = {"name": "lookup", "args": {"order": order}, "id": fresh(), "type": "tool_call"}
    said = [
        ("system", system, []),
        ("human", question, []),
        ("ai", "", [call]),
        ("tool", "found", []),
        ("ai", answer, []),
    ]
    return [
        {"type": kind, "content": text, "tool_calls": calls, "id": fresh(), "name": None} for kind, text, calls in said
    ]


def langchain_stored(*given):
    return [{"type": message["type"], "data": message} for message in langchain(*given)]


def langchain_dumped(*given):
    classes = {"system": "SystemMessage", "human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
    return [
        {
            "lc": 1,
            "type": "constructor",
            "id": ["langchain", "schema", "messages", classes[each["type"]]],
            "kwargs": each,
        }
        for each in langchain(*given)
    ]


def sharegpt(system, question, answer, order="A1"):
    call = json.dumps({"name": "lookup", "arguments": {"order": order}})
    said = [("system", system), ("human", question), ("function_call", call), ("observation", "found"), ("gpt", answer)]
    return [{"from": speaker, "value": text} for speaker, text in said]


def gemini(system, question, answer, order="A1"):
    return [
        {"role": "user", "parts": [{"text": question}]},
        {"role": "model", "parts": [{"functionCall": {"name": "lookup", "args": {"order": order}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "lookup", "response": "found"}}]},
        {"role": "model", "parts": [{"text": answer}]},
    ]


SHAPES = [openai, responses, anthropic, langchain, langchain_stored, langchain_dumped, sharegpt, gemini]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)


def chats(shape=openai, system="Be brief.", broken=(), name="messages", asks="Where is parcel {}?"):
    return [
        {
            name: shape(system, asks.format(n), "No idea." if n in broken else f"In depot {n}."),
            "passed": n not in broken,
        }
        for n in range(12)
    ]


@each_shape
def test_shuffled_chats_with_no_id_pair_by_their_prompts(runs, shape):
    after = chats(shape, "Be kind.", broken={3}, name="verlauf")
    random.Random(1).shuffle(after)
    compared = runs.compare(chats(shape, name="verlauf"), after)
    summary = compared.get()
    assert (summary["comparable"], summary["pairing"]["key"]) == (True, ["verlauf.input"])
    assert {status: count for status, count in summary["counts"].items() if count} == {"regressed": 1, "unchanged": 11}
    said = {"input": "Where is parcel 3?", "baseline_output": "In depot 3.", "output": "No idea."}
    assert summary["regressions"][0].items() >= said.items()
    assert compared.get("/diff")["diff"][0].items() >= said.items()
    assert summary["attribution"]["counts"]["app"] == 1


@each_shape
def test_every_shape_gives_the_same_steps(runs, shape):
    runs.write("run.ndjson", chats(shape))
    item = runs.daemon.get(f"/runs/{runs.ref('run')}/items", flat=True)["items"][0]
    assert item["messages.steps"] == [
        {"role": "user", "text": "Where is parcel 0?"},
        {"role": "assistant", "tool": "lookup", "arguments": {"order": "A1"}},
        {"role": "tool", "text": "found"},
        {"role": "assistant", "text": "In depot 0."},
    ]


def test_another_system_prompt_is_the_experiment_even_in_a_field_called_input(runs):
    summary = runs.compare(chats(name="input"), chats(system="Be kind.", name="input")).get()
    assert summary["comparable"]
    assert summary["metadata_diff"] == [{"field": "input.system", "baseline": "Be brief.", "candidate": "Be kind."}]


def test_other_questions_under_the_same_ids_are_different_inputs(runs):
    before, after = ([{"id": n} | item for n, item in enumerate(run)] for run in (chats(), chats(asks="What is {}?")))
    assert runs.compare(before, after).warnings() == {"different_inputs"}


def test_another_tool_call_is_a_change(runs):
    before, after = ([{"id": 1, "messages": openai("", "Where?", "Here.", order)}] for order in ("A1", "B2"))
    assert runs.compare(before, after).get("/diff")["fields"] == {"messages.steps": 1}


@pytest.mark.parametrize("opening", [lambda n: "Hello", lambda n: f"Hello {n % 2}"])
def test_conversations_that_open_alike_are_not_trials_of_one_case(runs, opening):
    def run(broken):
        said = ([("user", opening(n)), ("assistant", "Hi."), ("user", f"Is {n} prime?")] for n in range(12))
        return [{"prompt": each, "output": "Yes", "passed": n != broken} for n, each in enumerate(said)]

    counts = runs.compare(run(None), run(4)[::-1]).get()["counts"]
    assert (counts["regressed"], counts["unchanged"]) == (1, 11)


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_a_table_may_hold_a_conversation_in_a_cell(runs, spell):
    after = [item | {"messages": spell(item["messages"])} for item in chats(broken={5})][::-1]
    summary = runs.compare(chats(), after, ("ndjson", "csv")).get()
    assert (summary["comparable"], summary["counts"]["unchanged"]) == (True, 11)
    assert [finding["input"] for finding in summary["regressions"]] == ["Where is parcel 5?"]


@pytest.mark.parametrize(
    "value",
    [[{"role": "user", "name": "ann"}], [{"type": "car", "value": 3}], [["a", "b"]], [{"from": "a", "to": "b"}]],
)
def test_other_lists_are_no_conversations(runs, value):
    runs.write("run.ndjson", [{"id": 1, "things": value}])
    assert [field["name"] for field in runs.run("run")["fields"]] == ["id", "things"]


def test_the_terminal_and_markdown_show_what_was_asked_and_answered(runs):
    files = runs.write("a.jsonl", chats()), runs.write("b.jsonl", chats(broken={3}))
    for form in ([], ["--markdown"]):
        printed = rundelta("compare", *files, *form).out
        assert all(text in printed for text in ("Where is parcel 3?", "In depot 3.", "No idea."))


def test_a_tool_may_say_something_beside_its_result():
    called = {"type": "tool-call", "toolCallId": "1", "toolName": "find", "args": {}}
    told = [{"type": "tool-result", "toolCallId": "1", "result": "found"}, {"type": "text", "text": "It was slow."}]
    steps = conversation([{"role": "assistant", "content": [called]}, {"role": "tool", "content": told}])["steps"]
    assert steps[1:] == [{"role": "tool", "text": "found"}, {"role": "tool", "text": "It was slow."}]
