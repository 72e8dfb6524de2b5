"""Conversations of a support agent, written as a script and spelled in any provider's shape."""

import json
import random
import uuid

_random = random.Random(16)


def fresh():
    return str(uuid.UUID(int=_random.getrandbits(128), version=4))


def now():
    return f"2026-03-01T10:{_random.randrange(60):02}:{_random.randrange(60):02}.{_random.randrange(1, 999):03}Z"


def user(text):
    return ("user", text)


def says(text):
    return ("assistant", text)


def call(tool, result="ok", **arguments):
    return ("calls", [(tool, arguments, result)])


def together(*calls):
    return ("calls", [made for _, (made,) in calls])


def _text(result):
    return result if isinstance(result, str) else json.dumps(result)


def _spell(script, message, calls, results):
    """Results come back in no particular order, and so do the keys of arguments."""
    messages = []
    for kind, said in script:
        if kind != "calls":
            messages.append(message(kind, said))
            continue
        made = [
            (f"call_{fresh()[:8]}", tool, dict(_random.sample(list(arguments.items()), len(arguments))), result)
            for tool, arguments, result in said
        ]
        messages += calls(made) + results(_random.sample(made, len(made)))
    return messages


def _plain(role, text):
    return {"role": role, "content": text}


def openai(script):
    def one(link, tool, arguments, _):
        return {"id": link, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}

    return _spell(
        script,
        _plain,
        lambda made: [{"role": "assistant", "content": None, "tool_calls": [one(*each) for each in made]}],
        lambda made: [{"role": "tool", "tool_call_id": link, "content": _text(result)} for link, *_, result in made],
    )


def responses(script):
    return _spell(
        script,
        lambda role, text: {"type": "message", "role": role, "content": [{"type": "output_text", "text": text}]},
        lambda made: [
            {"type": "function_call", "id": fresh(), "call_id": link, "name": tool, "arguments": json.dumps(arguments)}
            for link, tool, arguments, _ in made
        ],
        lambda made: [{"type": "function_call_output", "call_id": each[0], "output": _text(each[3])} for each in made],
    )


def anthropic(script):
    def use(link, tool, arguments, _):
        return {"type": "tool_use", "id": link, "name": tool, "input": arguments}

    def result(link, _, __, said):
        return {"type": "tool_result", "tool_use_id": link, "content": [{"type": "text", "text": _text(said)}]}

    return _spell(
        script,
        lambda role, text: _plain(role, [{"type": "text", "text": text}]),
        lambda made: [_plain("assistant", [use(*each) for each in made])],
        lambda made: [_plain("user", [result(*each) for each in made])],
    )


def gemini(script):
    def parts(role, name, members):
        return [{"role": role, "parts": [{name: each} for each in members]}]

    return _spell(
        script,
        lambda role, text: parts("user" if role == "user" else "model", "text", [text])[0],
        lambda made: parts("model", "functionCall", [{"id": e[0], "name": e[1], "args": e[2]} for e in made]),
        lambda made: parts("user", "functionResponse", [{"id": e[0], "name": e[1], "response": e[3]} for e in made]),
    )


def sharegpt(script):
    """It has no ids, so its results keep their order."""
    messages = []
    for kind, said in script:
        if kind == "calls":
            spelled = json.dumps([{"name": tool, "arguments": arguments} for tool, arguments, _ in said])
            messages += [("function_call", spelled), *(("observation", _text(result)) for *_, result in said)]
        else:
            messages.append(("human" if kind == "user" else "gpt", said))
    return [{"from": speaker, "value": text} for speaker, text in messages]


def inspect(script):
    def one(link, tool, arguments, _):
        return {"id": link, "function": tool, "arguments": arguments, "type": "function"}

    return _spell(
        script,
        lambda role, text: _plain(role, text) | {"id": fresh()},
        lambda made: [_plain("assistant", "") | {"tool_calls": [one(*each) for each in made]}],
        lambda made: [_plain("tool", _text(e[3])) | {"tool_call_id": e[0], "function": e[1]} for e in made],
    )


SHAPES = [openai, responses, anthropic, gemini, sharegpt, inspect]


def refund(amount=50, polite=False):
    """60 steps, of which step 52 is the refund. Its ids, times and order of parallel calls are new each time."""
    cart = fresh()
    script = [user("Please refund the $50 lamp in order W-1042."), call("open_cart", {"cart": cart, "at": now()})]
    for n in range(6):
        lookups = [
            call("get_item", {"item": n, "type": "lamp", "request_id": fresh()}, cart=cart, item=n),
            call("get_stock", {"left": n + 3, "took_ms": _random.randrange(99)}, item=n, timestamp=now()),
        ]
        asks = f"Would you say that item {n} is the one?" if polite else f"Is it item {n}?"
        script += [says("One moment, please." if polite else "Checking.")]
        script += [together(*_random.sample(lookups, 2)), says(asks), user("No." if n < 5 else "Yes.")]
    return [
        *script,
        call("get_order", {"total": 50}, order="W-1042"),
        call(
            "search_policy", "Within 30 days.", query="policy on refunds for lamps" if polite else "lamp refund policy"
        ),
        says("The policy allows it."),
        says("Refunding it."),
        call("refund", {"refunded": amount, "id": fresh()}, order="W-1042", amount=amount, idempotency_key=fresh()),
        *(call(tool, order="W-1042") for tool in ("print_label", "book_pickup", "close_ticket")),
        says(f"I have refunded ${amount}."),
    ]


def refund_item(key="lamp", amount=50, polite=False, shape=openai, **more):
    reason = "Right." if amount == 50 else "It refunded the wrong amount."
    return {"id": key, "messages": shape(refund(amount, polite)), "passed": amount == 50, "reason": reason} | more
