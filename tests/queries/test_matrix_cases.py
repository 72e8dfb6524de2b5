import pytest

from support.files import append
from support.matrix import scored, write_models


@pytest.fixture
def cases(runs):
    write_models(
        runs,
        a=[scored([0.5, 0.2, 0.1, 0.9], latency_ms=5), scored([0.5, 0.4, 0.1, 0.9], latency_ms=5)],
        b=[scored([0.5, 0.4, 0.9, None, 0.6], latency_ms=7)],
    )
    return lambda **parameters: runs.daemon.rows("/matrix/cases", "cases", folder=runs.name, limit=2, **parameters)


def keys(rows):
    return " ".join(row["key"] for row in rows)


def test_each_case_comes_once_with_each_groups_figure(cases):
    rows = cases()
    assert keys(rows) == "c0 c1 c2 c3 c4"
    assert rows[1]["groups"]["a"] == pytest.approx({"mean": 0.3, "min": 0.2, "max": 0.4, "count": 2})
    assert rows[1]["spread"] == pytest.approx(0.1)
    assert (rows[3]["groups"]["b"]["count"], rows[3]["spread"]) == (0, None)
    assert rows[4]["groups"]["a"] is None


def test_sorts_and_filters_cover_every_page(cases):
    assert keys(cases(differing=True)) == "c1 c2"
    assert keys(cases(sort="spread")) == "c2 c1 c0 c3 c4"
    assert keys(cases(sort="worst")) == "c1 c0 c2 c4 c3"
    assert keys(cases(metric="latency_ms", differing=True)) == "c0 c1 c2 c3"


def test_q_finds_a_text_in_any_run_and_holds_for_every_page(runs):
    said = {"a": ["No.", "A Refund.", "No.", "No.", "refunds"], "b": ["No.", "No.", "No.", "REFUND", "No."]}
    for model, outputs in said.items():
        items = scored([0.5, 0.5, 0.5, 0.5 if model == "a" else 0.9, 0.5])
        write_models(runs, **{model: [[item | {"output": text} for item, text in zip(items, outputs, strict=True)]]})

    def found(**more):
        return keys(runs.daemon.rows("/matrix/cases", "cases", folder=runs.name, limit=2, **more))

    assert (found(q="refund"), found(q="refund", sort="spread")) == ("c1 c3 c4", "c3 c1 c4")
    assert (found(q="refund", differing=True), found(q="c2"), found(q="output")) == ("c3", "c2", "")
    page = runs.daemon.get("/matrix/cases", folder=runs.name, q="refund", limit=1)
    assert (page["total"], page["search_complete"]) == (3, True)


def test_an_unknown_metric_is_refused(runs, cases):
    assert "score" in runs.daemon.refusal("/matrix/cases", folder=runs.name, metric="scor")["closest"]


def test_a_cursor_outlasts_an_append_but_not_a_rewrite(runs, cases):
    following = runs.daemon.get("/matrix/cases", folder=runs.name, limit=2, sort="worst")["next"]
    before = runs.daemon.get(following)["cases"]
    append(runs.folder / "b-1.ndjson", [{"model": "b", "id": "late", "score": 0, "latency_ms": 7}])
    assert cases(sort="worst")[0]["key"] == "late"
    assert runs.daemon.get(following)["cases"] == before
    write_models(runs, b=[scored([0.1])])
    cases()
    assert runs.daemon.refusal(following)["code"] == "stale_cursor"
