"""With few large items, memory follows what a request returns, and not how many items it passes."""

import json
import re
import resource
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rundelta.analysis.pages import rows
from rundelta.meaning.fields import conversations, flatten
from rundelta.model.jsontext import dumps
from rundelta.model.limits import MB, Limits
from rundelta.model.memo import Memo
from rundelta.model.memory import TooHeavy, count_large_items, lightly
from rundelta.model.problems import Refusal
from rundelta.queries.compare.case import CaseQuery, get_case
from rundelta.queries.compare.export import export
from rundelta.queries.compare.pairs import list_diff, list_pairs
from rundelta.queries.compare.sharing import share_comparison
from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.matrix import summary as matrix
from rundelta.queries.matrix.cases import list_matrix_cases
from rundelta.queries.matrix.parameters import MatrixCasesQuery, MatrixQuery
from rundelta.queries.opik.items import page_pieces
from rundelta.queries.opik.parameters import ItemsQuery
from rundelta.queries.parameters import CompareQuery, ExportQuery, PairsQuery, RunItemsQuery, SnapshotQuery
from rundelta.queries.runs.listing import list_items
from rundelta.store import body_window
from support.daemon import Daemon, eventually
from support.files import write_run
from support.inline import ask, in_process, settle
from support.large_items import COMPARE, Traces, check_routes, check_summary

BOTH = ("baseline", "candidate")
SMALL_PAGES = Limits(max_page_mb=0.25)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(body_window, "BATCH_BYTES", 64 * 1024)


def peak_of(service, query, *arguments):
    tracemalloc.start()
    try:
        return ask(service, query, *arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def exported(context, kind):
    return sum(map(len, export(context, *BOTH, ExportQuery(format=kind)).pieces))


def opik_page(context):
    runs = context.service.index.newest_first()
    query = ItemsQuery(experiment_ids=json.dumps([run.id for run in runs]), size=100)
    return sum(map(len, page_pieces(context, runs[0].suite_id, query)))


def write_both(folder, item, count):
    folder.mkdir()
    for side, name in enumerate(BOTH):
        write_run(folder / f"{name}.ndjson", [item(number, side) for number in range(count)])


def warm_up(tmp_path):
    """What a first summary imports is not a request's memory."""
    Traces(40, 100, "text").write(tmp_path / "first", "ndjson")
    with in_process(tmp_path / "first", tmp_path / "first-state") as service:
        settle(service)
        ask(service, compare_runs, *BOTH, CompareQuery())


def test_no_route_holds_more_than_a_few_items(tmp_path, small_batches):
    warm_up(tmp_path)
    Traces(50, 60_000, "text").write(tmp_path / "runs", "ndjson")
    with in_process(tmp_path / "runs", tmp_path / "state", limits=SMALL_PAGES) as service:
        settle(service)
        questions = [
            (compare_runs, *BOTH, CompareQuery()),
            (list_pairs, *BOTH, PairsQuery(sort="key")),
            (list_pairs, *BOTH, PairsQuery(q="ends otherwise")),
            (list_pairs, *BOTH, PairsQuery(where=("output~ends otherwise",))),
            (list_diff, *BOTH, PairsQuery(key=("output",), sort="key", status=("added",))),
            (share_comparison, *BOTH, SnapshotQuery()),
            (list_items, "baseline", RunItemsQuery()),
            (list_matrix_cases, MatrixCasesQuery()),
            (exported, "ndjson"),
            (opik_page,),
        ]
        for question in questions:
            assert peak_of(service, *question)[1] < 2 * MB, question  # One run takes 3 MB.


@pytest.mark.parametrize("field", ["reason", "error", "status"])
def test_a_summary_keeps_no_long_text_whatever_its_role(tmp_path, small_batches, field):
    def item(number, side):
        long = {field: f"It failed in step {number} of run {side}. " + "x" * 60_000} if side and number % 3 else {}
        return {"id": f"t{number * 7919:x}", "label": "ab"[number % 2], "passed": not side, **long}

    warm_up(tmp_path)
    write_both(tmp_path / "runs", item, 75)
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        summary, peak = peak_of(service, compare_runs, *BOTH, CompareQuery())
    assert summary.status == "compared" and peak < 2 * MB


def test_large_items_among_small_ones_still_make_small_batches(tmp_path, small_batches):
    write_both(tmp_path / "runs", lambda n, _: {"id": f"t{n}", "output": f"{n} " * (30_000 if n > 50 else 1)}, 100)
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)

        def fitting(context):
            with service.index.snapshot() as snapshot:
                return context.table(snapshot, service.index.newest_first()[0]).fitting(range(100))

        assert 1 <= ask(service, fitting) <= 52


def test_trials_read_in_turn_give_the_page_that_they_give_together(tmp_path, monkeypatch):
    def item(number, side):
        output = f"{side} {number if number % 2 else 0} " + "word " * 8000
        return {"id": f"t{number % 2}", "trial": number // 2, "output": output, "score": number / 200 + side / 4}

    write_both(tmp_path / "runs", item, 120)
    limits = Limits(max_item_mb=1, max_page_mb=1)
    with in_process(tmp_path / "runs", tmp_path / "state", limits=limits) as service:
        settle(service)
        monkeypatch.setattr(body_window, "BATCH_BYTES", 64 * MB)
        together = ask(service, list_pairs, *BOTH, PairsQuery())
        monkeypatch.setattr(body_window, "BATCH_BYTES", 64 * 1024)
        monkeypatch.setattr(rows, "_read_together", None)
        in_turn, peak = peak_of(service, list_pairs, *BOTH, PairsQuery())
        assert in_turn == together and peak < 2 * MB
        outputs = [change.candidate for pair in in_turn.pairs for change in pair.changes if change.field == "output"]
        assert list(map(type, outputs)) == [str, list]  # Only the first case's trials agree.
        with pytest.raises(Refusal, match="more than 2 MB together"):
            ask(service, get_case, *BOTH, CaseQuery(key=("t0",)))


@pytest.mark.parametrize("has_own_texts", [True, False])
def test_a_conversation_is_read_only_where_it_is_shown_and_once(tmp_path, monkeypatch, has_own_texts):
    def item(number, side):
        whole = Traces(4, 2000, "messages").item(number, side)
        return whole if has_own_texts else {name: whole[name] for name in ("id", "passed", "messages")}

    def reads(query, *arguments):
        read.clear()
        return ask(service, query, *arguments), sum(map(bool, read))

    write_both(tmp_path / "runs", item, 4)
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        ask(service, compare_runs, *BOTH, CompareQuery())
        ask(service, list_matrix_cases, MatrixCasesQuery())
        read = []
        monkeypatch.setattr(flatten, "conversation", lambda each: read.append(each) or conversations.conversation(each))
        page, count = reads(list_pairs, *BOTH, PairsQuery())
        assert [pair.output for pair in page.pairs[:2]] == ["Case 0 ends otherwise.", "Case 1 ends as before."]
        assert (page.pairs[0].baseline_output, count) == ("Case 0 ends as before.", 2 if has_own_texts else 8)
        assert reads(list_matrix_cases, MatrixCasesQuery())[1] == (0 if has_own_texts else 4)


def test_a_repeated_matrix_comes_from_the_cache(tmp_path, monkeypatch):
    Traces(4, 100, "text").write(tmp_path / "runs", "ndjson")
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        first = ask(service, matrix.get_matrix, MatrixQuery())
        monkeypatch.setattr(matrix, "describe_matrix", None)
        assert ask(service, matrix.get_matrix, MatrixQuery()) == first and len(first.groups) == 2


def test_written_json_keeps_no_spare_room():
    tracemalloc.start()
    written, held = dumps("x" * MB), tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1.1 * len(written)


def test_a_caller_goes_on_when_the_one_that_it_waited_for_gives_up():
    memo, began = Memo(MB), threading.Event()

    def give_up():
        began.set()
        eventually(lambda: memo._under_way["key"])
        count_large_items(2 * MB)

    with ThreadPoolExecutor(1) as threads:
        light = threads.submit(lightly, lambda: memo.get("key", give_up))
        began.wait()
        assert memo.get("key", lambda: 7) == 7 and isinstance(light.exception(), TooHeavy)


def test_a_daemon_answers_every_route_and_outlives_a_lack_of_memory(tmp_path):
    traces = Traces(12, 120_000, "messages")
    traces.write(tmp_path / "runs", "csv")
    with Daemon(tmp_path / "runs", tmp_path / "state") as daemon:
        check_summary(daemon.get(COMPARE), traces)
        check_routes(lambda path, **more: daemon.request(path, **more).raise_for_status().content, traces)
        pid, (_, hard) = daemon.process.pid, resource.getrlimit(resource.RLIMIT_AS)
        used = int(re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
        for spare in (1, 66):  # Too little to begin, and too little for a batch.
            resource.prlimit(pid, resource.RLIMIT_AS, (used + spare * MB, hard))
            reply = daemon.request(COMPARE + "/pairs")
            assert (reply.status_code, reply.json()["code"]) == (503, "out_of_memory")
            assert daemon.request("/health").status_code == 200
        resource.prlimit(pid, resource.RLIMIT_AS, (hard, hard))
        assert daemon.get(COMPARE + "/pairs", limit=1)["total"] == traces.rows
