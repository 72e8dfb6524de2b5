import pytest

from support.files import append, verdicts


@pytest.fixture
def compared(runs):
    def run(scores, outputs):
        areas = ["billing", "legal", "billing", "a,b"]
        return [
            {"id": key, "area": area, "score": score, "f1": score if key != "d" else 0.5, "output": output}
            for key, area, score, output in zip("cadb", areas, scores, outputs, strict=True)
        ]

    after = run([0.9, 0.1, 0.3, None], ["Tromsø", "same", 'say "no"', "x"])
    return runs.compare(run([0.5] * 4, ["old", "same", "old", "x"]), [{"id": "new", "score": 1}, *after[::-1]])


@pytest.mark.parametrize(
    ("parameters", "keys"),
    [
        ({}, "c a d b new"),
        ({"sort": "-position"}, "new b d a c"),
        ({"sort": "key"}, "a b c d new"),
        ({"sort": "delta:score"}, "a d c b new"),
        ({"sort": "-delta:score"}, "c d a b new"),
        ({"sort": "regressions"}, "a d c b new"),
        ({"status": "regressed,added"}, "a d new"),
        ({"status": ["fixed", "unscored"]}, "c b"),
        ({"metric": "f1", "status": "regressed"}, "a"),
        ({"where": "area=billing"}, "c d"),
        ({"where": "area=a,b"}, "b"),
        ({"where": "area=billing,candidate.score<0.5"}, "d"),
        ({"where": ["area!=legal", "score>=0.9"]}, "c new"),
        ({"where": "baseline.score=0.50"}, "c a d b"),
        ({"where": "output~SAY"}, "d"),
        ({"where": 'output=="say \\"no\\""'}, "d"),
        ({"where": "words(output)=TROMSØ"}, "c"),
        ({"where": "words(baseline.output)!=old,length(output)>=4"}, "a"),
        ({"where": "tags(area)=b"}, "b"),
        ({"q": "TROMSØ"}, "c"),
        ({"q": '"no"'}, "d"),
        ({"q": "output"}, ""),
    ],
)
def test_filters_and_sorts(compared, parameters, keys):
    assert compared.keys(limit=2, **parameters) == keys.split()


def test_a_pair_has_both_items_and_their_changes(compared):
    pair = compared.pairs()[0]
    assert (pair["position"], pair["candidate"]["output"]) == ({"baseline": 0, "candidate": 4}, "Tromsø")
    assert pair["changes"][0] == {"field": "score", "baseline": 0.5, "candidate": 0.9, "delta": 0.4}


def test_the_diff_lists_only_pairs_with_a_change(compared):
    diff = compared.get("/diff")
    assert ([row["key"] for row in diff["diff"]], diff["fields"]) == (list("cadb"), {"score": 4, "f1": 3, "output": 2})
    assert [row["key"] for row in compared.get("/diff", fields="output")["diff"]] == ["c", "d"]
    assert [row["key"] for row in compared.get("/diff", status="added")["diff"]] == ["new"]


@pytest.mark.parametrize(
    ("parameters", "code", "hint"),
    [
        ({"limt": 5}, "unknown_parameter", "limit"),
        ({"fields": "outptu"}, "unknown_field", "output"),
        ({"where": "aera=x"}, "unknown_field", "area"),
        ({"metric": "scor"}, "unknown_metric", "score"),
        ({"sort": "delta:scor"}, "unknown_metric", "score"),
        ({"status": "regresed"}, "unknown_status", "regressed"),
        ({"limit": 1001}, "bad_parameter", "1000"),
        ({"wait": "nan"}, "bad_parameter", "wait"),
        ({"sort": "size"}, "bad_parameter", "sort"),
        ({"where": "area"}, "bad_parameter", "condition"),
        ({"where": "score<high"}, "bad_parameter", "numbers"),
        ({"where": "length(output)>long"}, "bad_parameter", "length"),
        ({"where": "words(output)<a"}, "bad_parameter", "words()"),
        ({"where": "words(aera)=a"}, "unknown_field", "area"),
        ({"where": "failure_group()=gone"}, "bad_parameter", "failure group"),
        ({"threshold": "-1"}, "bad_parameter", "threshold"),
        ({"cursor": "nonsense"}, "bad_cursor", "cursor"),
    ],
)
def test_a_mistake_is_refused_with_a_hint(compared, parameters, code, hint):
    refusal = compared.refusal("/pairs", **parameters)
    assert (refusal["status"], refusal["code"]) == (400, code)
    assert hint in refusal["detail"]
    assert refusal["next_step"]


def test_a_name_with_a_comma_wins_over_splitting(runs):
    compared = runs.compare(*([{"id": "a", "match,strict": value, "match": value}] for value in (0, 1)))
    assert compared.get("/diff", fields="match,strict")["fields"] == {"match,strict": 1}


def test_an_append_or_a_new_view_file_does_not_disturb_a_cursor(runs):
    compared = runs.compare(verdicts("PPPPPP", model="a"), verdicts("FFFF", model="b"))
    first = compared.get("/pairs", limit=2, sort="-key")
    expected = compared.pairs(sort="-key")
    append(runs.folder / "run-42.ndjson", verdicts("FFFFFFFF", model="c", extra=1)[4:])
    runs.view("run-42", key="position")
    assert first["pairs"] + runs.daemon.rows(first["next"], "pairs") == expected
    assert compared.get("/pairs")["total"] == 8


def test_a_rewrite_makes_a_cursor_stale(runs):
    compared = runs.compare(verdicts("PPP"), verdicts("PPP"))
    pairs, items = compared.get("/pairs", limit=1), runs.daemon.get(f"/runs/{runs.ref('run-42')}/items", limit=1)
    runs.write("run-42.ndjson", verdicts("FPP"))
    assert [runs.daemon.refusal(page["next"])["code"] for page in (pairs, items)] == ["stale_cursor"] * 2


def test_a_cursor_carries_its_filters(compared):
    cursor = compared.get("/pairs", status="regressed", limit=1)["next"].rpartition("cursor=")[2]
    assert compared.keys(cursor=cursor) == ["d"]
    assert compared.refusal("/pairs", cursor=cursor, status="fixed")["code"] == "bad_cursor"
    assert compared.refusal("/diff", cursor=cursor)["code"] == "bad_cursor"


def test_long_values_are_cut_on_pages_and_whole_in_the_case(runs):
    before, after = (f"{'é ' * 9000}the {word} end" for word in ("old", "new"))
    compared = runs.compare([{"id": "a", "out": {"text": before}}], [{"id": "a", "out": {"text": after}}])
    (pair,) = compared.pairs()
    assert pair["truncated"] == ["baseline.out.text", "candidate.out.text"]
    assert after.startswith(pair["candidate"]["out"]["text"])
    assert len(pair["candidate"]["out"]["text"].encode()) <= 16384
    assert runs.daemon.get(f"/runs/{runs.ref('run-42')}/items")["truncated"] == {"0": ["out.text"]}
    case = compared.get("/case", key="a")
    assert case["candidate"]["out"]["text"] == after
    assert [(each["op"], each["text"]) for each in case["changes"][0]["words"]][1:] == [
        ("delete", "old "),
        ("insert", "new "),
        ("equal", "end"),
    ]
    assert compared.refusal("/case", key="b")["code"] == "case_not_found"


def test_a_search_that_runs_out_of_time_says_so_and_goes_on(start):
    daemon = start(search_seconds=1e-9)
    for name in "ab":
        append(daemon.folder / f"{name}.ndjson", [{"id": n, "output": f"word{n % 2500}."} for n in range(5000)])
    pages = [daemon.get("/compare/a/b/pairs", q="word7.") for _ in range(3)]
    assert [(page["total"], page["search_complete"]) for page in pages] == [(1, False), (2, False), (2, True)]
