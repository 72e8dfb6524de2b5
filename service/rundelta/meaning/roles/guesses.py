"""One field's role, from its name and its values."""

from rundelta.meaning.fields.conversations import INPUT, LATER_TURNS, OUTPUT, PARTS, STEPS, SYSTEM
from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Table
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import containers, is_inside, leaf_name, plain_name
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.names.reasons import INFRASTRUCTURE, JUDGE_FAILED
from rundelta.meaning.roles import Guess, Role
from rundelta.meaning.roles.measurements import is_alarm, is_graded, sibling, written_unit
from rundelta.meaning.roles.verdicts import holds_statuses
from rundelta.model.columns.column import distinct
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.settings import Settings

_TEXTS = (*names.INPUTS, *names.OUTPUTS[:-1])
_CHAT_ROLES: dict[str, tuple[Role, str]] = {
    INPUT: ("input", "what the user asked in a conversation"),
    OUTPUT: ("output", "a conversation's final answer"),
    STEPS: ("steps", "a conversation's messages and tool calls"),
    SYSTEM: ("other", "a conversation's system prompt"),
    LATER_TURNS: ("other", "what else the user said in a conversation"),
}


def derived_role(name: str, table: Table, chats: frozenset[str], settings: Settings) -> Guess | None:
    """For a conversation, its parts, and the flag below a reason."""
    profile, (parent, _, part) = table.profile, name.rpartition(".")
    if part == JUDGE_FAILED and parent in profile.fields and names.names_a_reason(parent):
        is_reason = settings.roles.get(parent, "reason") == "reason" and not is_inside(name, _TEXTS)
        return Guess("judge_error" if is_reason else "volatile", "the reason says that its judge failed")
    chat = name if name in chats else parent if parent in chats and part in PARTS else None
    if chat is None or settings.roles.get(chat) in ("volatile", "expected") or is_inside(f"{chat}.", names.EXPECTED):
        return None
    if name == chat:
        return Guess("volatile", "a conversation, which is compared by its steps")
    if part in (INPUT, LATER_TURNS) and f"{chat}.{LATER_TURNS}" in profile.fields and _open_alike(table, chat):
        return Guess(*_CHAT_ROLES[{INPUT: LATER_TURNS, LATER_TURNS: INPUT}.get(part, part)])
    return Guess(*_CHAT_ROLES[part])


def guess_role(name: str, profile: Profile) -> Guess:
    stats, kind = profile.fields[name], profile.types[name]
    leaf = leaf_name(name)
    measured = metric_meaning(name)
    spends = measured is not None and measured[0] in ("cost", "latency", "tokens")

    if names.names_a_per_run_id(name):
        return Guess("volatile", "named like an id that each run makes anew")
    if is_inside(name, names.INPUTS) and not spends:
        return Guess("input", "inside an input")
    if is_inside(name, names.EXPECTED) or leaf in names.EXPECTED:
        return Guess("expected", "named like a reference answer")
    if names.names_a_moment(name) or (leaf == "time" and _holds_moments(stats) and not written_unit(stats)):
        return Guess("volatile", "named like a timestamp")
    if leaf in names.TRIALS and not is_inside(name, names.SCORE_CONTAINERS):
        return Guess("other" if profile.is_constant(name) else "trial", "named like a trial number")
    if guess := _interruption(name, profile):
        return guess
    if leaf in names.SETUP or names.names_a_parameter(name) or (is_inside(name, names.SETUP_CONTAINERS) and not spends):
        return Guess("other", "named like a setting")
    if is_inside(name, names.OUTPUTS[:-1]) and not spends and leaf not in (*names.VERDICTS, "score"):
        return Guess("output", "inside an output")
    if _is_measured(name, profile) and (measured or is_inside(name, ("metrics",))):
        return Guess("metric", "named like a metric")
    is_text = leaf in (*names.INPUTS, *names.OUTPUTS[:-1], *names.DIMENSIONS) or names.names_a_label(name)
    if written_unit(stats) and not is_text and (measured or leaf in names.MEASUREMENTS or not _has_questions(profile)):
        return Guess("metric", "holds numbers with their units")
    if is_alarm(name, profile):
        return Guess("metric", "named like something that went wrong")
    if spends:
        return Guess("volatile", "named like a timing or a cost")
    if leaf in names.STATUSES and holds_statuses(stats):
        return Guess("status", "holds words such as ok and error")
    if is_graded(name, profile) and not names.names_a_reason(name) and (leaf in names.GRADES or _is_a_score(name)):
        return Guess("metric", "named like a score, and holds a few short words")
    if leaf in names.INPUTS:
        return Guess("input", "named like an input")
    if leaf in names.OUTPUTS:
        return Guess("output", "named like an output")
    if names.names_a_reason(name):
        return Guess("reason", "named like a judge's reason")
    if kind == "number" and _is_measured(name, profile):
        if not profile.is_constant(name):
            return Guess("metric", "holds numbers")
        if leaf in names.MEASUREMENTS and sibling(name, ("unit", "units"), profile):
            return Guess("metric", "holds numbers, with a unit beside it")
    if kind == "boolean" and leaf.startswith("refus"):
        return Guess("metric", "named like a metric")
    return Guess("other", "no known meaning")


def _interruption(name: str, profile: Profile) -> Guess | None:
    """Fields that say an item has no result. A numeric `error` is a measurement, not an error."""
    stats, leaf, around = profile.fields[name], leaf_name(name), containers(name)
    if leaf in names.SKIPS and not around and (stats.high or 0) <= 1:  # More is a count of skipped parts.
        return Guess("skip", "named like a skip")
    is_number = stats.numeric * 2 > stats.filled and not (stats.whole and (stats.high or 0) >= 400)
    if around[:1] in (("error",), ("exception",)) and not stats.numeric:
        return Guess("error", "inside an error")
    if (leaf in names.JUDGE_ERRORS or plain_name(name) in names.JUDGE_ERRORS) and not 1 < (stats.high or 0) < 400:
        return Guess("judge_error", "named like a judge's error")
    if leaf in names.ERROR_KINDS and not around and stats.words and all(map(INFRASTRUCTURE.search, stats.words)):
        return Guess("error", "names failures of the call")
    # One judge's error, inside a score, costs only that score.
    of_item = not around or around[-1] in names.ASSERTION_LISTS or around in (("result",), ("response",))
    if leaf in names.ERRORS and of_item and (leaf not in ("error", "err") or not is_number):
        return Guess("error", "named like an error")
    return None


def _is_measured(name: str, profile: Profile) -> bool:
    stats, leaf = profile.fields[name], leaf_name(name)
    if leaf in names.ROW_COUNTERS or leaf in names.DIMENSIONS or names.names_a_label(name):
        return is_inside(name, names.SCORE_CONTAINERS) and stats.numeric > 0
    if is_inside(name, names.ASSERTION_LISTS):
        return stats.numeric > 0
    if not stats.filled:
        return not names.names_a_reason(name) and leaf not in names.ERRORS and profile.types[name] != "composite"
    return (stats.numeric + stats.boolean) * 2 >= stats.filled


def _is_a_score(name: str) -> bool:
    """`scores.tone` or `scores.tone.value`, but not `scores.tone.judge`."""
    around, leaf = containers(name), leaf_name(name)
    is_direct = bool(around) and around[-1] in names.SCORE_CONTAINERS and leaf not in names.ERRORS
    return is_direct or (is_inside(name, names.SCORE_CONTAINERS) and leaf in ("value", "label"))


def _holds_moments(stats: FieldStats) -> bool:
    """Dates, or seconds or milliseconds since 1970."""
    low, high = stats.low or 0, stats.high or 0
    return any(1.2 * scale < low <= high < 2.5 * scale for scale in (1e9, 1e12)) or stats.low is None


def _open_alike(table: Table, chat: str) -> bool:
    """With a greeting or worked examples, so that the case is what follows. Trials of one case open alike too."""
    openings = len(distinct(table.column(f"{chat}.{INPUT}").digests()))
    has_trials = any(leaf_name(field) in names.TRIALS for field in table.profile.fields)
    return table.count > 1 and (openings == 1 or (openings**2 <= table.count and not has_trials))


def _has_questions(profile: Profile) -> bool:
    """Beside those, a field of no known name that holds `5 min` is as likely an answer as a measurement."""
    samples = (
        stats.sample
        for name, stats in profile.fields.items()
        if profile.types[name] == "text" and not names.names_a_label(name)
    )
    return any(sample is None or "?" in sample or sample.count(" ") > 2 for sample in samples)
