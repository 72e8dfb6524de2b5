"""Where two conversations part, and what is no reason to say that they do."""

import random
import tracemalloc

import numpy as np
import pytest

from rundelta.analysis.pages.transcripts import sequences
from rundelta.analysis.pages.transcripts.landmarks import transcript_of
from rundelta.meaning.fields.conversations import conversation
from support.conversations import SHAPES, call, fresh, now, openai, refund, says, together, user

ASKS, DONE = user("Help me."), says("Done.")
X, Y, OTHER_X, OTHER_Y = (fresh() for _ in range(4))
HASH, OTHER_HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8", "e83c5163316f89bfbde7d9ab23ca2e25604af290"


def steps(script, shape=openai):
    return conversation(shape(script))["steps"]


def aligned(before, after, shapes=(openai, openai)):
    sides = steps(before, shapes[0]), steps(after, shapes[1])
    found = transcript_of(sides)
    for name, own in zip(("baseline", "candidate"), sides, strict=True):
        assert sorted(step.index for row in found.steps if (step := getattr(row, name))) == list(range(len(own)))
    return found


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_in_any_shape_the_wrong_amount_is_the_first_divergence(shape):
    found = aligned(refund(), refund(500, polite=True), (openai, shape))
    assert (len(found.steps), found.first_divergence, found.rejoins_at, found.first_change) == (60, 51, 53, None)
    assert (
        found.reading == "The runs diverge at step 52: both call refund, with amount 50 → 500. They rejoin at step 54."
    )
    assert {row.match for row in aligned(refund(), refund(), (shape, shape)).steps} == {"same"}


@pytest.mark.parametrize(
    ("name", "before", "after", "match"),
    [
        ("amount", 5, 5.0, "same"),
        ("amount", 5, " 5", "same"),
        ("filter", {"a": 1, "b": None}, '{"a": 1.0}', "same"),
        ("draft", X, Y, "diverged"),
        ("command", f"git checkout {HASH}", f"git checkout {OTHER_HASH}", "diverged"),
        ("session_id", X, Y, "diverged"),
        ("idempotency_key", X, Y, "same"),
        ("at", now(), now(), "same"),
        ("timestamp", 1767225600, 1767225931, "same"),
        ("requestId", "k3j9x1", "p0q7zz", "same"),
        ("file", "/tmp/tmpab12_x9z/out.txt", "/tmp/tmpq8w7e6r5/out.txt", "diverged"),
        ("query", "lamp refund policy", "What is the policy on refunds for lamps?", "reworded"),
        ("message", "We refunded $1,200.00 today.", "Today $1200 was refunded to you.", "reworded"),
        ("thought", "Try 2 things.", "Something else entirely.", "reworded"),
        ("amount", 50, -50, "diverged"),
        ("new_str", "    return x", "return x", "diverged"),
        ("content", "import os\nimport sys", "import os\nimport re\nimport sys", "diverged"),
        ("created_at", "2026-05-01T00:00:00Z", "2025-01-01T00:00:00Z", "diverged"),
        ("run_id", "baseline-v2", "nightly-main", "diverged"),
        ("amount", 2**70, 2**70 + 1, "diverged"),
        pytest.param("content", "a " * 60_000 + "b", "a " * 60_000 + "c", "diverged", id="huge"),
        ("amount", 0, None, "diverged"),
        ("order", "#W2378156", "#W2378157", "diverged"),
        ("order", "123456789012345678901", "123456789012345678902", "diverged"),
        ("iban", "GB29NWBK60161331926819", "GB82WEST12345698765432", "diverged"),
        ("request_id", "REQ-1042", "REQ-1043", "diverged"),
        ("test", "testConvertUtf16ToBytes", "testConvertUtf32ToBytes", "diverged"),
        ("departs", "2026-05-01T10:00:00Z", "2026-05-02T10:00:00Z", "diverged"),
        ("created_at", "2026-05-01", "2026-06-01", "diverged"),
        ("duration_ms", 500, 5000, "diverged"),
        ("stops", ["Rome", "Oslo"], ["Oslo", "Rome"], "diverged"),
        ("query", "cheap flights london paris", "cheap flights london berlin", "diverged"),
        ("query", "trains from Rome to Oslo", "trains from Oslo to Rome", "diverged"),
        ("query", "status of order 1042", "order 1043 status", "diverged"),
        ("query", "SELECT id FROM orders", "SELECT id FROM orders ORDER BY id", "diverged"),
        ("message", "Your refund is on its way.", "Your refund is not on its way.", "diverged"),
        ("reason", "no longer needed", "ordered by mistake", "diverged"),
        ("command", "git push origin main", "git push origin main now", "diverged"),
    ],
)
def test_what_makes_an_argument_another_action(name, before, after, match):
    found = aligned(*([ASKS, call("act", same=1, **{name: value}), DONE] for value in (before, after)))
    assert (found.steps[1].match, found.steps[1].differing) == (match, [] if match == "same" else [name])
    assert found.first_divergence == (1 if match == "diverged" else None)


@pytest.mark.parametrize("form", ["Action: {}[src]", "```bash\n{} src\n```", '<tool_call>{{"name": "{}"}}</tool_call>'])
def test_an_action_that_is_written_as_text_diverges(form):
    def run(remark, action):
        return [ASKS, says(f"{remark}\n{form.format(action)}"), user("Observation: ok"), DONE]

    assert aligned(run("Let me look.", "ls"), run("I will look.", "ls")).first_divergence is None
    assert aligned(run("Let me look.", "ls"), run("Let me look.", "rm")).first_divergence == 1


def test_a_random_looking_id_counts_once_both_runs_know_it():
    def run(chosen):
        return [user(f"Cancel {X}."), call("cancel", order=chosen), DONE]

    assert aligned(run(X), run(Y)).first_divergence == 1


@pytest.mark.parametrize(("taken", "divergence"), [(OTHER_X, None), (OTHER_Y, 3)])
def test_fresh_ids_are_followed_from_the_result_that_gave_them(taken, divergence):
    def run(made, chosen):
        return [ASKS, call("list", {"orders": made}), call("cancel", order=chosen), DONE]

    assert aligned(run([X, Y], X), run([OTHER_X, OTHER_Y], taken)).first_divergence == divergence


def checkout(commit):
    return call("bash", f"HEAD is now at {commit}", command=f"git checkout {commit}")


@pytest.mark.parametrize(
    ("script", "divergence"),
    [
        (lambda own: [ASKS, call("commit", f"Made {own}."), checkout(own)], None),
        (lambda own: [ASKS, call("commit", {own: "made"}), checkout(own)], None),
        (lambda own: [ASKS, call("commit", own), checkout(own[:12])], None),
        (lambda own: [ASKS, call("open", own), call("send", session_id=own)], None),
        (lambda own: [ASKS, call("mktemp", f"/tmp/tmp{own[:8]}"), call("ls", path=f"/tmp/tmp{own[:8]}/out")], None),
        (lambda own: [ASKS, says("Action: commit"), user(f"Observation: {own}"), checkout(own)], None),
        (lambda own: [user(f"Your sandbox is at {own}."), checkout(own)], None),
        (lambda own: [ASKS, checkout(own), call("log", own)], 1),
        (lambda own: [ASKS, says(f"I will take {own}."), checkout(own)], 2),
        (lambda own: [ASKS, says(f"Action: git checkout {own}"), user(f"Observation: {own}")], 1),
        (lambda own: [user(f"Is {HASH} or {OTHER_HASH} good?"), checkout(own[:12])], 1),
        (lambda own: [ASKS, call("log", [HASH, OTHER_HASH]), checkout(own[:14])], 3),
        (lambda own: [ASKS, call("commit", X if own == HASH else Y), checkout(X if own == HASH else own)], 3),
    ],
)
def test_an_id_is_volatile_only_if_its_run_alone_was_handed_it_first(script, divergence):
    assert aligned(*([*script(own), DONE] for own in (HASH, OTHER_HASH))).first_divergence == divergence


def test_a_field_that_records_the_choice_does_not_make_it_volatile(runs):
    def run(own, sandbox):
        script = [ASKS, call("enter", sandbox=sandbox), checkout(own), DONE]
        return [{"id": "a", "head": own, "messages": [{"role": "system", "content": sandbox}, *openai(script)]}]

    assert runs.compare(run(HASH, X), run(OTHER_HASH, Y)).get("/case", key="a")["transcript"]["first_divergence"] == 3


A, B, C = (call(tool, f"{tool}'s result") for tool in "abc")


@pytest.mark.parametrize(
    ("before", "after", "reading"),
    [
        ([together(A, B, C)], [together(C, A, B)], "The conversations are the same"),
        ([together(A, B)], [B, A], "The conversations are the same"),
        ([A, B], [B, A], "The runs diverge at step 2: only the baseline calls a. They rejoin at step 4, and part"),
        ([A, B, C], [A, C], "The runs diverge at step 4: only the baseline calls b. They rejoin at step 6."),
        ([A, C], [A, A, A, C], "The runs diverge at step 4: only the candidate calls a. They rejoin at step 8."),
        ([together(A, B)], [together(C, A)], "The runs diverge at step 4: the baseline calls b, and the candidate"),
        ([A], [says("Let me see."), A], "Both runs take the same actions. The wording differs in 1 step, at step 2."),
        ([call("s", query="my order status")], [call("s", query="order status now")], "Both runs call the same tools, "
         'with other words at step 2: both call s, with query "my order status" → "order status now".'),
        ([A], [says("Which?"), user("That."), A], "The runs diverge at step 2: only the candidate replies."),
        ([A, B], [call("a", "down"), B], "Both runs take the same actions. The result of a differs at step 3."),
        ([A, B], [call("a", ""), C], "The runs diverge at step 4: the baseline calls b, and the candidate calls c. "
         "They rejoin at step 6. Before they diverge, the result of a differs at step 3."),
    ],
)  # fmt: skip
def test_the_reading(before, after, reading):
    assert aligned([ASKS, *before, DONE], [ASKS, *after, DONE]).reading.startswith(reading)


def test_another_answer_after_the_same_actions_is_no_divergence_and_is_not_passed_over():
    found = aligned([ASKS, A, says("It was approved.")], [ASKS, A, says("It was denied.")])
    assert (found.first_divergence, found.first_change) == (None, 3)
    assert found.reading == "Both runs take the same actions. Only the final answer differs."


def test_a_run_that_stops_or_gives_up_does_not_rejoin():
    stopped, gave_up = aligned([ASKS, A, B, DONE], [ASKS, A]), aligned([ASKS, A, DONE], [ASKS, says("I can't.")])
    assert stopped.reading.endswith("only the baseline calls b, and the candidate has ended. They do not rejoin.")
    assert (gave_up.first_divergence, gave_up.rejoins_at) == (1, None)


def test_calls_with_no_results_have_an_order_unless_one_message_holds_them():
    def logged(*script):
        return conversation([message for message in openai([ASKS, *script]) if message["role"] != "tool"])["steps"]

    assert transcript_of([logged(together(A, B)), logged(together(B, A))]).first_divergence is None
    assert transcript_of([logged(A, B), logged(B, A)]).first_divergence == 1


def test_any_two_conversations_lose_no_step_and_part_where_their_calls_do():
    rng = random.Random(3)
    for _ in range(150):
        tools = [rng.choices("abc", k=rng.randrange(6)) for _ in range(2)]
        scripts = (
            [ASKS, *(each for tool in own for each in (*[says("Hm.")] * rng.randrange(2), call(tool)))] for own in tools
        )
        found = aligned(*scripts)
        shared = [
            row.baseline.tool for row in found.steps[: found.first_divergence] if row.baseline and row.baseline.tool
        ]
        assert (found.first_divergence is None) == (tools[0] == tools[1])
        assert shared == tools[0][: len(shared)] == tools[1][: len(shared)]
        assert tools[0] == tools[1] or tools[0][len(shared) :][:1] != tools[1][len(shared) :][:1]


def test_halving_finds_as_good_a_pairing_as_the_whole_table(monkeypatch):
    keys = np.random.default_rng(1).integers(0, 9, (2, 70))
    old, new = (np.stack([each // 3, each], axis=1) for each in keys)

    def worth():
        return sum(1 + 2 * (old[one, 1] == new[other, 1]) for one, other in sequences.best_pairs(old, new))

    whole = worth()
    monkeypatch.setattr(sequences, "_CELLS_AT_ONCE", 8)
    assert worth() == whole


def test_two_thousand_steps_align_in_linear_memory():
    def run(count, start):
        calls = [
            {"role": "assistant", "tool": "read", "arguments": {"page": n}} for n in range(start, start + count - 1)
        ]
        return [{"role": "user", "text": "Read on."}, *calls]

    def peak_of(count):
        sides = run(count, 0), run(count, 7)
        tracemalloc.start()
        try:
            found = transcript_of(sides)
            assert (found.first_divergence, found.rejoins_at, len(found.steps)) == (1, 8, count + 7)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # A table of 2,000 by 2,000 takes 4 MB at one byte a cell. Four times the steps would take 16 times as much.
    small, large = peak_of(500), peak_of(2000)
    assert large < 4_000_000
    assert large < 5 * small
