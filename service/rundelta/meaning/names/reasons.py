"""What the text of a reason or an error says about its item."""

import re
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

# Many runners put a failed assertion's message in `error`. That is a failure, not an error.
FAILED_ASSERTION = re.compile(r"\W*(assert|expected\b|expect\(|(wrong|incorrect) (answer|output|result))", re.I)
INFRASTRUCTURE = re.compile(
    r"rate.?limit|time.?out|connection|api.?(?:status)?error|overloaded|unavailable|^[45]\d\d$", re.I
)
# The field that is set below a reason which says that its judge never gave a result.
JUDGE_FAILED = "judge_failed"

# A true reason may well speak of errors and defaults, so the judge must be what failed, in the opening words.
_JUDGE = r"(?:llm[ _-]?)?(?:judge|grader|scorer|evaluator|judging|grading|scoring)"
_OPENING = re.compile(
    rf"""\0[^\w\0]*(?:
        (?:the\ )?{_JUDGE}(?:\ (?:model|call|request|api|llm|output|response)){{0,2}}[\ _:\]-]*(?:was\ |is\ )?
            (?:(?:parse\ |api\ )?error(?:ed)?|exception|fail(?:ed|ure)|timed?\ ?out|unavailable|unreachable|crashed)
            (?:\ ?[^\w\ ]|\ [45]\d\d|\ (?:after|with|to\ (?:parse|respond|return|run))\b|$)
        |(?:the\ )?{_JUDGE}\ returned\ (?:an?\ )?(?:invalid|malformed|unpars|empty|no\ )
        |(?:error|exception)\ (?:during|in|while)\ evaluati
        |(?:could\ ?n[o']t|failed\ to|unable\ to|error)\ (?:pars|reach|call|runn?|while|during)(?:e|ing)?
            \ (?:the\ )?{_JUDGE}
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# How each of those begins, which is many times quicker to rule out.
_START = itemgetter(slice(10))
_MAY_OPEN = re.compile(r"\0[^\w\0]{0,2}+(?:[^\w\0]|(?:the )?(?:llm|judg|grad|scor|eval)|erro|exce|coul|fail|unab)")
_DEFAULT = re.compile(
    r"(?:[;,.(-] ?defaulting to (?:a )?(?:pass|fail|score)|^\W*\w*(?:error|timeout)\b.*defaulting to \S+)[^a-z]*$", re.I
)


def judge_failures(values: Sequence[Any]) -> list[bool | None] | None:
    """True for each reason that says its judge failed. None if no reason does."""
    texts = [value for value in values if type(value) is str]
    may_open = _MAY_OPEN.search("\0".join(["", *map(_START, texts)]).casefold())
    joined = "\0".join(["", *texts])
    if "efaulting to" not in joined and not (may_open and _OPENING.search(joined)):
        return None
    flags = [type(v) is str and bool(_OPENING.match("\0" + v) or _DEFAULT.search(v[:500])) for v in values]
    return [flag or None for flag in flags] if any(flags) else None
