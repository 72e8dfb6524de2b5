"""Reads a list of chat messages, in the shape of OpenAI, Anthropic, LangChain, ShareGPT or Gemini.

Only who said or called what is kept, so call ids, timestamps and usage never count as a change.
A call made together with the one before it is marked `parallel`, and their results follow in the order of the calls.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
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
_NAMES_IN_TABLES = frozenset(
    ("messages", "conversation", "conversations", "chat", "transcript", "history", "dialogue", "trajectory", "traj")
)
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "id")
_BLOCK_KINDS = re.compile(r"text|image|audio|video|file|document|resource")
_OPENS_A_LIST = re.compile(r"\s*\[\s*\{")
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
    steps = _linked([step for each in read for step in each])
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


def _linked(steps: list[Item]) -> list[Item]:
    """Takes away each `link` between a call and its result, and leaves their order to say the same."""
    if not any("link" in step for step in steps):
        return steps
    linked: list[Item] = []
    calls: list[Item] = []
    for is_result, group in groupby(steps, lambda step: step["role"] == "tool"):
        some = list(group)
        if not is_result:
            calls = [step for step in some if "tool" in step]
        elif len(some) > 1:
            for call in calls[-len(some) :][1:]:
                call["parallel"] = True
            places = {call["link"]: place for place, call in enumerate(calls)}
            if len(places) == len(calls) and all(result["link"] in places for result in some):
                some.sort(key=lambda result: places[result["link"]])
        linked += some
    for step in linked:
        step.pop("link", None)
    return linked


def _spelled_list(text: str) -> Any:
    """As JSON, or as Python prints it, which is what pandas writes to a CSV."""
    if _OPENS_A_LIST.match(text) and len(text) <= _LONGEST_CELL:
        with suppress(ValueError, RecursionError):
            return loads(text.encode())
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return loads(dumps(mended(ast.literal_eval(text.strip()))))
    return None


def _steps(message: Any) -> list[Item] | None:
    """None if it is no message."""
    if type(message) is list and len(message) == 2 and type(message[0]) is str and message[0] in _SPEAKERS:
        message = {"role": message[0], "content": message[1]}
    if type(message) is not dict:
        return None
    message = _unwrapped(message)
    speakers = (str(message[key]).strip().lower() for key in _SPEAKER_KEYS if type(message.get(key)) is str)
    speaker = next(speakers, "")
    if speaker in _THOUGHTS:
        return []
    if "role" not in message and (action := _action(message)):
        return [action]
    content = next((message[key] for key in _CONTENT_KEYS if message.get(key) is not None), None)
    calls = message.get("tool_calls") or [message.get("function_call")]
    if speaker == "function_call":  # ShareGPT spells the call in the message's text.
        spelled = _parsed(content)
        speaker, content, calls = "assistant", None, spelled if type(spelled) is list else [spelled]
    actions = [_call(call) for call in calls if type(call) is dict] if type(calls) is list else []
    if not (speaker in _SPEAKERS or "role" in message) or (content is None and not actions):
        return None
    role, blocks = _SPEAKERS.get(speaker, speaker), content if type(content) is list else [content]
    # LangChain repeats Anthropic's calls in `tool_calls`.
    actions = [action for block in blocks if type(block) is dict and (action := _action(block))] or actions
    if role == "tool" and not actions:
        return [_result(content or _error(message) or content, message)]
    said = [{"role": role, "text": text}] if (text := "\n".join(_texts(blocks))) else []
    if not actions:
        return said
    results, made = ([each for each in actions if each["role"] == by] for by in ("tool", "assistant"))
    for call in made[1:] if not results else ():
        call["parallel"] = True
    # Beside results, a user's words come after them, and so do an assistant's on a tool that its provider ran.
    return [*actions, *said] if results else [*said, *made]


def _error(message: Item) -> Any:
    """Inspect leaves the content of a failed call empty."""
    error = message.get("error")
    return error.get("message") if type(error) is dict else error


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
        return _result(block.get("content", block.get("output", block.get("result"))), block)
    if kind.endswith(("tool_use", "_call")):
        return _call(block)
    if type(call := block.get("functionCall", block.get("function_call"))) is dict and "content" not in block:
        return _call(call)
    response = block.get("functionResponse", block.get("function_response"))
    return _result(response.get("response"), response) if type(response) is dict else None


def _call(call: Item) -> Item:
    own = call["function"] if type(call.get("function")) is dict else call
    arguments = next((own[key] for key in ("arguments", "input", "args", "action") if key in own), None)
    name = own.get("name") or own.get("toolName") or own.get("function") or own.get("type")
    return {"role": "assistant", "tool": canonical_text(name), "arguments": _parsed(arguments), "link": _link(call)}


def _link(holder: Item) -> str:
    """Gemini has no ids, and names the tool in its result."""
    return next((canonical_text(holder[key]) for key in (*_CALL_IDS, "name") if holder.get(key)), "")


def _parsed(value: Any) -> Any:
    """Two spellings of one object are the same call."""
    with suppress(ValueError, RecursionError):
        return loads(value.encode()) if type(value) is str else value
    return value


def _result(content: Any, holder: Item) -> Item:
    """A tool's own data may have a `type` or a `text` too, and is kept whole."""
    is_blocks = type(content) is list and all(map(_is_block, content))
    text = "\n".join(_texts(content)) if is_blocks else canonical_text(content)
    return {"role": "tool", "text": text, "link": _link(holder)}


def _is_block(value: Any) -> bool:
    return type(value) is dict and (list(value) == ["text"] or bool(_BLOCK_KINDS.search(str(value.get("type")))))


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
