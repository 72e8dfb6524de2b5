"""The tools. Their docstrings and their parameters' descriptions are what an agent reads."""

from typing import Annotated

from pydantic import Field

from rundelta.cli.agent import digests
from rundelta.cli.agent.case_digest import case_digest, steps_digest, value_digest
from rundelta.cli.agent.digests import Reply
from rundelta.cli.agent.fitting import fitted, picked
from rundelta.cli.agent.history_digest import history_digest
from rundelta.cli.agent.matrix_digest import MOST_METRICS, matrix_digest
from rundelta.cli.client import Client, segment
from rundelta.replies.pairs import Status
from rundelta.replies.summary import CaseState

# Agents give up on a call after about a minute. Past this wait, a reply says `complete: false`.
_WAIT_SECONDS = 20

Candidate = Annotated[
    str, Field(min_length=1, description="The later run: its id, name, file name or path, or `newest`.")
]
Baseline = Annotated[
    str,
    Field(
        min_length=1,
        description="The earlier run. `auto` takes the view file's, else the pinned one, else the suite's run before.",
    ),
]
PairBy = Annotated[
    list[str] | None, Field(description="The fields that identify a case, or `position`, if the guess was wrong.")
]
Where = Annotated[
    list[str] | None, Field(description="Only cases that meet these, as in `category=billing`, `candidate.score<0.5`.")
]
Key = Annotated[str, Field(description="The case's key, as `compare` or `list_pairs` gave it.")]
Limit = Annotated[int, Field(ge=1, le=100, description="At most this many rows. Fewer come if they are long.")]
Offset = Annotated[int, Field(ge=0, description="Where to go on from. A reply's `more` gives it.")]


class Tools:
    def __init__(self, client: Client) -> None:
        self._client = client

    def list_runs(
        self,
        suite: Annotated[str | None, Field(description="Only this suite, by name or id.")] = None,
        text: Annotated[str | None, Field(description="Only runs with this in their path, suite or metadata.")] = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> Reply:
        """List runs, newest first, each with its id, state, size and pass rate. Use it to find a run's name."""
        page = self._client.get("/runs", suite=suite, q=text, limit=limit, offset=offset, wait=2)
        rows = [digests.run_digest(run) for run in page["runs"]]
        return digests.page_digest("runs", rows, page["total"], offset, picked(page, "complete"))

    def compare(
        self,
        candidate: Candidate = "newest",
        baseline: Baseline = "auto",
        pair_by: PairBy = None,
        where: Where = None,
        metrics_offset: Offset = 0,
    ) -> Reply:
        """Compare two runs case by case: what broke, is it real, what did it cost? Start here.

        Gives whether the runs are comparable, the worst regressions and fixes with reasons, and each metric's delta
        (candidate minus baseline) with a 95% interval. `signal: unclear` may be noise. `same_output` means that only
        the judge's verdict moved, and `past` is what the case did in earlier runs. `status` is `baseline_created` for a
        suite's first run, and `blocked` if a run has no usable results. Changes nothing on the user's screen.
        """
        summary = self._client.get(_between(baseline, candidate), key=pair_by, where=where, wait=_WAIT_SECONDS)
        return digests.comparison_digest(summary, metrics_offset)

    def list_pairs(
        self,
        candidate: Candidate = "newest",
        baseline: Baseline = "auto",
        status: Annotated[list[Status] | None, Field(description="Only cases with these statuses.")] = None,
        where: Where = None,
        text: Annotated[str | None, Field(description="Only cases with this text in some value.")] = None,
        metric: Annotated[str | None, Field(description="Judge each case's status by this metric.")] = None,
        fields: Annotated[list[str] | None, Field(description="Give the changes in these fields only.")] = None,
        sort: Annotated[
            str, Field(description="`position`, `key`, `regressions` or `delta:METRIC`. A leading `-` reverses.")
        ] = "position",
        pair_by: PairBy = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Reply:
        """Page through a comparison's cases, each with its key, status and changes as {field: [baseline, candidate]}.

        Filters and sorts cover the whole run. Long values are cut; `get_case` gives them whole. Name both runs by id
        when you page, since `newest` may move.
        """
        wanted = {"status": status, "where": where, "q": text, "metric": metric, "fields": fields, "key": pair_by}
        path = _between(baseline, candidate) + "/pairs"
        page = self._client.get(path, **wanted, sort=sort, limit=limit, offset=offset, wait=_WAIT_SECONDS)
        around = picked(page, "complete", *(["search_complete"] if text else []))
        rows = [digests.pair_digest(pair) for pair in page["pairs"]]
        return digests.page_digest("pairs", rows, page["total"], offset, around)

    def get_case(
        self,
        key: Key,
        candidate: Candidate = "newest",
        baseline: Baseline = "auto",
        pair_by: PairBy = None,
        trial: Annotated[
            int | None, Field(ge=0, description="Which trial, from 0. By default, two that show how the case moved.")
        ] = None,
        baseline_trial: Annotated[int | None, Field(ge=0, description="The baseline's, if not `trial`.")] = None,
        step: Annotated[int | None, Field(ge=1, description="Give only the conversation, from this step on.")] = None,
        field: Annotated[
            str | None, Field(description="Give only this value, uncut: `candidate.output`, `baseline.scores`.")
        ] = None,
        offset: Annotated[int, Field(ge=0, description="With `field`, the character to go on from.")] = 0,
    ) -> Reply:
        """Read one case: its item in both runs, which fields changed, its trials and its notes.

        For a conversation, it says at which step the runs first act differently, and where they rejoin. Steps are
        marked = (the same), ≈ (other words), ≠ (another result or answer) or ✕ (another action).
        """
        trials = {"baseline_trial": trial if baseline_trial is None else baseline_trial, "candidate_trial": trial}
        path = _between(baseline, candidate) + "/case"
        case = self._client.get(path, key=key, pair_by=pair_by, **trials, wait=_WAIT_SECONDS)
        if field:
            return value_digest(case, field, offset)
        return steps_digest(case, step) if step else case_digest(case)

    def history(
        self,
        suite: Annotated[str | None, Field(description="By name or id. By default, the newest run's.")] = None,
        key: Annotated[str | None, Field(description="Only the case, or the benchmark, with this key.")] = None,
        state: Annotated[list[CaseState] | None, Field(description="Only cases in these states.")] = None,
        text: Annotated[str | None, Field(description="Only cases with this text in their key.")] = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Reply:
        """Say when a case broke, which cases are only flaky, and at which run a suite's metrics stepped or slid.

        `broken` passed steadily and then failed steadily, from the run `since`. `failing` fails with no such step.
        `outcomes` are the last runs', oldest first: P passed, F failed, ~ trials of both kinds, - no result.
        To see why, `compare` the ids in `between`.
        """
        suite = suite or self._client.get("/runs/newest", wait=_WAIT_SECONDS)["suite"]["id"]
        path, wanted = f"/suites/{segment(suite)}", {"key": key, "wait": _WAIT_SECONDS}
        cases = self._client.get(f"{path}/cases", **wanted, state=state, q=text, limit=limit, offset=offset)
        return history_digest(cases, None if offset else self._client.get(f"{path}/changes", **wanted), offset)

    def matrix(
        self,
        runs: Annotated[list[str] | None, Field(description="These runs, by id or name.")] = None,
        suite: Annotated[str | None, Field(description="Or this suite's runs.")] = None,
        folder: Annotated[str | None, Field(description="Or the runs below this folder. By default, all.")] = None,
        group_by: Annotated[
            str,
            Field(min_length=1, description="`auto`: by what varies. Or fields, `run`, `config`, `suite`, `folder`."),
        ] = "auto",
        metrics: Annotated[
            list[str] | None, Field(max_length=MOST_METRICS, description="Give these metrics, not the leading ones.")
        ] = None,
        pair_by: PairBy = None,
        offset: Offset = 0,
    ) -> Reply:
        """Compare three or more runs, grouped by what varies or by a field, the best group first.

        A group leads beyond noise only if it is in a metric's `clearly_best`. `pareto` holds the groups that no other
        beats on both quality and cost. Report `warnings` and `footnotes` first. To see cases, `compare` two runs.
        """
        wanted = {"runs": runs, "suite": suite, "folder": folder, "group_by": group_by, "key": pair_by}
        return matrix_digest(self._client.get("/matrix", **wanted, wait=_WAIT_SECONDS), metrics, offset)

    def show(
        self,
        text: Annotated[str, Field(description='As the user put it: "run 42", "the latest", "compare 41 and 42".')],
    ) -> Reply:
        """Put a run on the user's screen: an open viewer switches to it. Only when the user asked to see it.

        Gives a link to hand to the user, and the same reply as `compare`. To read results yourself, use `compare`.
        """
        shown = self._client.post("/show", {"text": text}, wait=_WAIT_SECONDS)
        if shown["comparison"]:
            return digests.comparison_digest(shown["comparison"])
        return {"run": digests.run_digest(shown["run"]), "url": shown["url"], "note": "It has no baseline."}

    def add_note(
        self,
        run: Annotated[str, Field(description="The run whose item the note is about, by id or name.")],
        key: Key,
        author: Annotated[str, Field(min_length=1, description="Whose judgement it is: your own name if yours.")],
        text: Annotated[str | None, Field(description="The comment.")] = None,
        score: Annotated[bool | float | None, Field(description="A score, or true or false for a pass.")] = None,
        metric: Annotated[str | None, Field(description="What the score measures.")] = None,
        baseline: Annotated[str | None, Field(description="The other run of the comparison that gave the key.")] = None,
        pair_by: PairBy = None,
    ) -> Reply:
        """Keep a comment or a score on one case. Only when the user asked for it.

        It is shown with the case from then on. It changes no status, no metric and no run file.
        """
        given = {"baseline": baseline, "pair_by": pair_by, "text": text, "score": score, "metric": metric}
        body = {"run": run, "key": key, "author": author} | picked(given, *given)
        note = self._client.post("/notes", body, wait=_WAIT_SECONDS)
        saved = picked(note, "id", "kind", "created", "author", "path", "key", "metric", "score")
        return saved | ({"text": fitted(note["text"], 1000)} if note["text"] else {})


def _between(baseline: str, candidate: str) -> str:
    return f"/compare/{segment(baseline)}/{segment(candidate)}"
