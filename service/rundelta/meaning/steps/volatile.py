"""Ids and times that each run of a conversation makes anew."""

import re
from collections.abc import Iterable, Sequence

_ID = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}                    # A UUID.
      | 0[0-7][0-9A-HJKMNP-TV-Z]{24}                                            # A ULID.
      | (?:0x)?(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{12,}                      # A hash or an address.
      | (?:call|toolu|req|msg|resp|chatcmpl|fc|trace|span)[_-](?=[a-z]*[A-Z0-9])[A-Za-z0-9]{8,}
      | (?<=[a-z][_-])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{8,}
      # Both letter cases, and digits in two places, which a name in code seldom has.
      | (?=[A-Z0-9]*[a-z])(?=[a-z0-9]*[A-Z])(?=[A-Za-z]*[0-9]+[A-Za-z]+[0-9])[A-Za-z0-9]{14,}
      | (?<=/)tmp[a-z0-9_]{8}
    )(?![A-Za-z0-9])""",
    re.VERBOSE,
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:(\d\d(?:[.,]\d+)?)(?:Z|[+-]\d\d:?\d\d)?")
_WHOLE_MINUTE = re.compile(r"00([.,]0+)?|59([.,]9+)?")
_WORD = re.compile(r"[\w-]+")
_STAMPS = re.compile(
    r"(timestamp|ts|now|(current|server)_time|(created|updated|requested|sent|received|generated|fetched|retrieved"
    r"|processed|logged)(_at|_time)?)(_utc|_ms|_iso)?"
)
_A_MOMENT = re.compile(r"\d\d:\d\d:\d\d|^\d{10}|^$")
_ONE_OFF = re.compile(r"nonce|etag|idempotency_(key|token)")
_TIMINGS = re.compile(r"(latency|elapsed|took|response_time|execution_time)(_time)?(_ms|_s|_seconds)?|duration_ms")
_OWN_IDS = re.compile(r"(request|req|trace|span|session|correlation|call|tool_call|run)_?id")
# These are looked up. The others are tags that a caller may make up.
_LOOKED_UP = re.compile(r"(session|run)_?id")
_SHORTEST_HASH = 12
_CHOSEN_ID = re.compile(r"\D{0,5}\d{1,7}|[a-z_-]+(v\d+)?")
_ON_THE_MINUTE = re.compile(r"\d\d:\d\d:00(?![.,]0*[1-9])")


def same_chosen_times(before: str, after: str) -> bool:
    """A time that someone chose falls on a whole minute, and one read from a clock seldom does."""
    return not any(
        old[0] != new[0] and _WHOLE_MINUTE.fullmatch(old[1]) and _WHOLE_MINUTE.fullmatch(new[1])
        for old, new in zip(_TIME.finditer(before), _TIME.finditer(after), strict=False)
    )


def _sources(texts: Iterable[tuple[str, bool]]) -> dict[str, str]:
    """For each word and id, the one that the run was handed, which it may have shortened. Empty if it wrote it first.

    So a result that only echoes what the agent chose changes nothing.
    """
    sources: dict[str, str] = {}
    by_start: dict[str, str] = {}
    for text, is_handed in texts:
        for word in map(str.lower, (*_ID.findall(text), *_WORD.findall(text))):
            if word in sources:
                continue
            if is_handed:
                sources[word] = word
                by_start.setdefault(word[:_SHORTEST_HASH], word)
            else:
                whole = by_start.get(word[:_SHORTEST_HASH], "")
                sources[word] = whole if whole.startswith(word) else ""
    return sources


class FreshIds:
    """An id is fresh if one run alone was handed it before using it. Any other is a choice, however random it looks."""

    def __init__(self, runs: Sequence[Iterable[tuple[str, bool]]]) -> None:
        """Each run's texts in order, and whether it was handed each or wrote it."""
        old, new = map(_sources, runs)
        self._shared = old.keys() & new.keys()
        self._fresh = {
            word: source
            for word, source in (old | new).items()
            if source and word not in self._shared and source not in self._shared
        }
        self._twins: tuple[dict[str, str], dict[str, str]] = ({}, {})

    def is_fresh(self, word: str) -> bool:
        return word.lower() in self._fresh

    def is_volatile(self, name: str, text: str, is_argument: bool) -> bool:
        """By its name. As an argument, a date, a duration or a request's number may well be what was asked for."""
        if _ONE_OFF.fullmatch(name):
            return True
        if _STAMPS.fullmatch(name):
            return bool(_A_MOMENT.search(text)) and not (is_argument and _ON_THE_MINUTE.search(text))
        if _OWN_IDS.fullmatch(name):
            if is_argument and _LOOKED_UP.fullmatch(name) and not any(map(self.is_fresh, _WORD.findall(text))):
                return False
            return text.lower() not in self._shared and not (is_argument and _CHOSEN_ID.fullmatch(text))
        return not is_argument and bool(_TIMINGS.fullmatch(name))

    def masked(self, text: str) -> str:
        if len(text) < 10:
            return text
        return _ID.sub(lambda found: "<id>" if self.is_fresh(found[0]) else found[0], _TIME.sub("<time>", text))

    def learn(self, before: str, after: str) -> None:
        """Two results that are alike but for their fresh ids show which of those stand for the same thing."""
        for old, new in self._side_by_side(before, after):
            self._twins[0].setdefault(old, new)
            self._twins[1].setdefault(new, old)

    def agree(self, before: str, after: str) -> bool:
        """False if one run took the first of the ids that it was given, and the other the second."""
        forth, back = self._twins
        return all(
            forth.get(old, new) == new and back.get(new, old) == old for old, new in self._side_by_side(before, after)
        )

    def _side_by_side(self, before: str, after: str) -> list[tuple[str, str]]:
        old, new = (filter(None, (self._fresh.get(each.lower()) for each in _ID.findall(t))) for t in (before, after))
        return list(zip(old, new, strict=False))
