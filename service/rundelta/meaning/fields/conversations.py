"""Reads a list of chat messages, in the shape of OpenAI, Anthropic, LangChain, ShareGPT or Gemini.

Only who said or called what is kept, so call ids, timestamps and usage never count as a change.
A call made together with the one before it is marked `parallel`, and their results follow in the order of the calls.
"""

import ast
import re
from collections.abc import Sequence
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
_NAMES_IN_TABLES = frozenset(
    ("messages", "conversation", "conversations", "chat", "transcript", "history", "dialogue", "trajectory", "traj")
)
_LINKS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "id", "name")
_BLOCK_KINDS = re.compile(r"text|image|audio|video|file|document|resource")
_OPENS_A_LIST = re.compile(r"\s*\[\s*\{")
_SEVERAL = re.compile(b"\x01\x01+")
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
    steps: list[Item] = []
    strays = 0
    for found in map(_steps, messages):
        if found is None:
            strays += 1
        else:
            steps += found
    roles = {step["role"] for step in steps}
    if strays * 2 >= len(messages) or roles.isdisjoint(("user", "assistant")):
        return None
    if "tool" in roles:
        _order_results(steps)
    for step in steps:
        if "link" in step:
            del step["link"]

    def said_by(role: str) -> list[str]:
        return [step["text"] for step in steps if step["role"] == role] if role in roles else []

    asked = said_by("user")
    # A remark on the way to a tool is no answer. Where the assistant ended on a call, that is its output.
    last = next((step for step in reversed(steps) if step["role"] == "assistant"), {})
    parts = {
        INPUT: next(iter(asked), None),
        OUTPUT: f"{last['tool']}({canonical_text(last['arguments'])})" if "tool" in last else last.get("text"),
        STEPS: [step for step in steps if step["role"] != "system"] if "system" in roles else steps,
        SYSTEM: "\n".join(said_by("system")),
        LATER_TURNS: "\n".join(asked[1:]),
    }
    return {name: part for name, part in parts.items() if part}


def _order_results(steps: list[Item]) -> None:
    """Where several results follow one another, so that their order says what each `link` to a call does."""
    are_results = bytes([step["role"] == "tool" for step in steps])
    for found in _SEVERAL.finditer(are_results):
        start, end = found.span()
        calls = [step for step in steps[are_results.rfind(1, 0, start) + 1 : start] if "tool" in step]
        for call in calls[start - end :][1:]:
            call["parallel"] = True
        places, results = {call["link"]: place for place, call in enumerate(calls)}, steps[start:end]
        if len(places) == len(calls) and all(result.get("link") in places for result in results):
            steps[start:end] = sorted(results, key=lambda result: places[result["link"]])


def _spelled_list(text: str) -> Any:
    """As JSON, or as Python prints it, which is what pandas writes to a CSV."""
    if _OPENS_A_LIST.match(text) and len(text) <= _LONGEST_CELL:
        with suppress(ValueError, RecursionError):
            return loads(text.encode())
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return loads(dumps(mended(ast.literal_eval(text.strip()))))
    return None


def _steps(message: Any) -> list[Item] | None:
    """None if it is no message. A trace has thousands, so the usual ones take the fewest tests and calls."""
    if type(message) is not dict:
        if not (type(message) is list and len(message) == 2 and type(message[0]) is str and message[0] in _SPEAKERS):
            return None
        message = {"role": message[0], "content": message[1]}
    elif "data" in message or "kwargs" in message:
        message = _unwrapped(message)
    speaker = message.get("role")
    if type(speaker) is not str or (role := _SPEAKERS.get(speaker)) is None:
        speaker = _speaker(message)
        if speaker in _THOUGHTS:
            return []
        if "role" not in message and (action := _action(message)):
            return [action]
        if speaker == "function_call":  # ShareGPT spells the call in the message's text.
            spelled = _parsed(_content(message))
            return _together(_calls(spelled if type(spelled) is list else [spelled])) or None
        if speaker not in _SPEAKERS and "role" not in message:
            return None
        role = _SPEAKERS.get(speaker, speaker)
    if (content := message.get("content")) is None:
        content = _content(message)
    actions: list[Item] = []
    if "tool_calls" in message or "function_call" in message:
        actions = _calls(message.get("tool_calls") or [message.get("function_call")])
    if content is None and not actions:
        return None
    text = content
    if type(content) is not str:
        text, own = _split(content if type(content) is list else [content])
        actions = own or actions  # LangChain repeats Anthropic's calls in `tool_calls`.
    if role == "tool" and not actions:
        return [_result(content or _error(message) or content, message)]
    said = [{"role": role, "text": text}] if text else []
    if not actions:
        return said
    for action in actions:
        # Beside results, a user's words come after them, and so do an assistant's on a tool that its provider ran.
        if action["role"] == "tool":
            return actions + said
    return said + _together(actions)


def _speaker(message: Item) -> str:
    for key in _SPEAKER_KEYS:
        if type(speaker := message.get(key)) is str:
            return speaker.strip().lower()
    return ""


def _content(message: Item) -> Any:
    for key in _CONTENT_KEYS:
        if (content := message.get(key)) is not None:
            return content
    return None


def _calls(listed: Any) -> list[Item]:
    return [_call(call) for call in listed if type(call) is dict] if type(listed) is list else []


def _together(calls: list[Item]) -> list[Item]:
    for call in calls[1:]:
        call["parallel"] = True
    return calls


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
    if type(kind := block.get("type")) is str:
        kind = kind.replace("-", "_")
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
    arguments = None
    for key in ("arguments", "input", "args", "action"):
        if key in own:
            arguments = _parsed(own[key])
            break
    name = own.get("name") or own.get("toolName") or own.get("function") or own.get("type")
    return {"role": "assistant", "tool": canonical_text(name), "arguments": arguments, "link": _link(call)}


def _link(holder: Item) -> str:
    """Gemini has no ids, and names the tool in its result."""
    for key in _LINKS:
        if holder.get(key):
            return canonical_text(holder[key])
    return ""


def _parsed(value: Any) -> Any:
    """Two spellings of one object are the same call."""
    try:
        return loads(value.encode()) if type(value) is str else value
    except (ValueError, RecursionError):
        return value


def _result(content: Any, holder: Item) -> Item:
    """A tool's own data may have a `type` or a `text` too, and is kept whole."""
    is_blocks = type(content) is list and all(map(_is_block, content))
    text = _split(content)[0] if is_blocks else canonical_text(content)
    return {"role": "tool", "text": text, "link": _link(holder)}


def _is_block(value: Any) -> bool:
    if type(value) is not dict:
        return False
    kind = value.get("type")
    return kind == "text" or list(value) == ["text"] or bool(_BLOCK_KINDS.search(str(kind)))


def _split(blocks: list[Any]) -> tuple[str, list[Item]]:
    """Their text, and their actions."""
    texts: list[str] = []
    actions: list[Item] = []
    for block in blocks:
        if type(block) is not dict:
            if block is not None and (text := canonical_text(block)):
                texts.append(text)
        elif len(block) == 2 and block.get("type") == "text" and type(block.get("text")) is str:
            texts.append(block["text"])
        elif action := _action(block):
            actions.append(action)
        elif block.get("type") not in _THOUGHTS and block.get("thought") is not True:
            texts.append(_text(block))
    return "\n".join(texts), actions


def _text(block: Item) -> str:
    """A picture or a file shows as a hash, which tells apart two cases with the same words."""
    if type(text := block.get("text", block.get("refusal"))) is str:
        return text
    if type(kind := block.get("type")) is not str:
        return canonical_text(block)
    kept = {key: value for key, value in block.items() if key not in ("id", "cache_control")}
    return f"[{kind} {xxh3_64_hexdigest(canonical_text(kept).encode())[:8]}]"
