"""Reads a list of chat messages, in the shape of OpenAI, Anthropic, LangChain, ShareGPT or Gemini.

Only who said or called what is kept, so call ids, timestamps and usage never count as a change.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from xxhash import xxh3_64_hexdigest

from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import Item, dumps, loads, mended

# The fields that a conversation gives, below its own name.
INPUT, OUTPUT, STEPS, SYSTEM, LATER_TURNS = PARTS = ("input", "output", "steps", "system", "later_turns")

_SPEAKERS = {
    name: role
    for role, spellings in {
        "user": "user human customer client caller patient student",
        "assistant": "assistant ai gpt chatgpt model bot agent support tutor",
        "system": "system developer",
        "tool": "tool function observation function_response ipython",
    }.items()
    for name in spellings.split()
}
_SPEAKER_KEYS = ("role", "from", "speaker", "type")
_CONTENT_KEYS = ("content", "value", "parts", "text", "refusal")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_NAMES_IN_TABLES = frozenset(("messages", "conversation", "conversations", "chat", "transcript", "history", "dialogue"))
_LONGEST_CELL = 1_000_000


def may_hold_conversations(firsts: Sequence[Any]) -> bool:
    """A quick look at the first element of each list."""
    keys = set().union(*(first for first in firsts if type(first) is dict))
    return not keys.isdisjoint(_SPEAKER_KEYS) or list in map(type, firsts)


def may_be_spelled(name_words: Sequence[str]) -> bool:
    """Whether a text under this name may be a list of messages, as a table's cell holds one."""
    return not _NAMES_IN_TABLES.isdisjoint(name_words[-1:])


def conversation(value: Any) -> Item | None:
    """Its PARTS, or None if the value is no conversation."""
    messages = _spelled_list(value) if type(value) is str else value
    if type(messages) is not list:
        return None
    read = [steps for steps in map(_steps, messages) if steps is not None]
    steps = [step for each in read for step in each]
    if len(read) * 2 <= len(messages) or not any(step["role"] in ("user", "assistant") for step in steps):
        return None

    def said_by(role: str) -> list[str]:
        return [step["text"] for step in steps if step["role"] == role and "text" in step]

    asked, answered = said_by("user"), said_by("assistant")
    # A remark on the way to a tool is no answer. Where the assistant ended on a call, that is its output.
    last = next((step for step in reversed(steps) if step["role"] == "assistant"), {})
    call = f"{last['tool']}({canonical_text(last['arguments'])})" if "tool" in last else None
    parts = {
        INPUT: next(iter(asked), None),
        OUTPUT: call or next(reversed(answered), None),
        STEPS: [step for step in steps if step["role"] != "system"],
        SYSTEM: "\n".join(said_by("system")),
        LATER_TURNS: "\n".join(asked[1:]),
    }
    return {name: part for name, part in parts.items() if part}


def _spelled_list(text: str) -> Any:
    """As JSON, or as Python prints it, which is what pandas writes to a CSV."""
    if text.startswith("[{") and len(text) <= _LONGEST_CELL:
        with suppress(ValueError, RecursionError):
            return loads(text.encode())
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return loads(dumps(mended(ast.literal_eval(text))))
    return None


def _steps(message: Any) -> list[Item] | None:
    """None if it is no message."""
    if type(message) is list and len(message) == 2 and type(message[0]) is str and message[0] in _SPEAKERS:
        message = {"role": message[0], "content": message[1]}
    if type(message) is not dict:
        return None
    message = _unwrapped(message)
    speakers = (str(message[key]).lower() for key in _SPEAKER_KEYS if type(message.get(key)) is str)
    speaker = next(speakers, "")
    if speaker in _THOUGHTS:
        return []
    if "role" not in message and (action := _action(message)):
        return [action]
    content = next((message[key] for key in _CONTENT_KEYS if message.get(key) is not None), None)
    calls = message.get("tool_calls") or [message.get("function_call")]
    if speaker == "function_call":  # ShareGPT spells the call in the message's text.
        speaker, content, calls = "assistant", None, [_parsed(content)]
    actions = [_call(call) for call in calls if type(call) is dict] if type(calls) is list else []
    if not (speaker in _SPEAKERS or "role" in message) or (content is None and not actions):
        return None
    blocks = content if type(content) is list else [content]
    inner = [action for block in blocks if type(block) is dict and (action := _action(block))]
    text = "\n".join(_texts(blocks))
    # LangChain repeats Anthropic's calls in `tool_calls`.
    return [*([{"role": _SPEAKERS.get(speaker, speaker), "text": text}] if text else []), *(inner or actions)]


def _unwrapped(message: Item) -> Item:
    """LangChain keeps a message's members under `data`, or under `kwargs` with its class's path as `id`."""
    if type(message.get("data")) is dict and "type" in message:
        return {"type": message["type"], **message["data"]}
    if type(message.get("kwargs")) is dict and type(message.get("id")) is list and message["id"]:
        return {**message["kwargs"], "type": str(message["id"][-1]).partition("Message")[0]}
    return message


def _action(block: Item) -> Item | None:
    """A tool's call or result, where it stands by itself."""
    kind = str(block.get("type", "")).replace("-", "_")
    if kind.endswith(("tool_result", "_call_output")):
        return _result(block.get("content", block.get("output", block.get("result"))))
    if kind.endswith(("tool_use", "_call")):
        return _call(block)
    if type(call := block.get("functionCall", block.get("function_call"))) is dict and "content" not in block:
        return _call(call)
    response = block.get("functionResponse", block.get("function_response"))
    return _result(response.get("response")) if type(response) is dict else None


def _call(call: Item) -> Item:
    own = call["function"] if type(call.get("function")) is dict else call
    arguments = next((own[key] for key in ("arguments", "input", "args", "action") if key in own), None)
    name = own.get("name") or own.get("toolName") or own.get("function") or own.get("type")
    return {"role": "assistant", "tool": canonical_text(name), "arguments": _parsed(arguments)}


def _parsed(value: Any) -> Any:
    """Two spellings of one object are the same call."""
    with suppress(ValueError, RecursionError):
        return loads(value.encode()) if type(value) is str else value
    return value


def _result(content: Any) -> Item:
    return {"role": "tool", "text": "\n".join(_texts(content if type(content) is list else [content]))}


def _texts(blocks: list[Any]) -> Iterator[str]:
    """A picture or a file shows as a hash, which tells apart two cases with the same words."""
    for block in blocks:
        if type(block) is not dict:
            yield from filter(None, [canonical_text(block)])
        elif block.get("type") in _THOUGHTS or block.get("thought") is True or _action(block):
            continue
        elif type(text := block.get("text", block.get("refusal"))) is str:
            yield text
        elif type(kind := block.get("type")) is str:
            kept = {key: value for key, value in block.items() if key not in ("id", "cache_control")}
            yield f"[{kind} {xxh3_64_hexdigest(canonical_text(kept).encode())[:8]}]"
        else:
            yield canonical_text(block)
