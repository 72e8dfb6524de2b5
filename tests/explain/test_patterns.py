import json
import math
import random
import shlex
from urllib.parse import urlsplit

import pytest

from rundelta.analysis.explain import patterns
from support.command import rundelta
from support.files import write_run


def cases(count=240, seed=1, **fields):
    """Each field is a list to draw from, or a function of the case's number."""
    rng = random.Random(seed)
    fields = {"id": "c{}".format, "lang": ["en", "es", "de"], "source": ["app", "web"], "passed": [True]} | fields
    return [{name: how(n) if callable(how) else rng.choice(how) for name, how in fields.items()} for n in range(count)]


def broken(items, is_hit, **outcome):
    """Two in three of the cases that are hit fail, and one in forty of the rest."""
    rng = random.Random(2)
    fails = [rng.random() < (2 / 3 if is_hit(item) else 1 / 40) for item in items]
    return [item | {"passed": False} | outcome if fail else item for item, fail in zip(items, fails, strict=True)]


def wheres(summary):
    return [pattern["where"] for pattern in summary["patterns"]]


QUESTIONS = [f"{how} my {what}?" for how in ("Where is", "Cancel", "Why change") for what in ("bill", "card", "plan")]
DAYS = [f"2024-05-{day:02}" for day in range(1, 21)]


@pytest.mark.parametrize(
    ("field", "values", "hit", "where"),
    [
        ("area", ["a,lang=es", "a", "b"], "a,lang=es", 'area=="a,lang=es"'),
        ("area", ["=x", "x", "y"], "=x", 'area=="=x"'),
        ("area", [" né\n", "x", "y"], " né\n", 'area==" né\\n"'),
        ("area", ['"q", <b>', "x", "y"], '"q", <b>', 'area="q", <b>'),
        ("a=b, c>d", ["日本", "x", "y"], "日本", "a=b, c>d=日本"),
        ("area", ["ES", "es ", "en", "de", "fr"], ("ES", "es "), "plain(area)=es"),
        ("area", [None, "x", "y"], (None,), "area="),
        ("region", ["NA", "EU", "APAC"], "NA", "region=NA"),
        ("vip", [True, False, False], (True,), "vip=true"),
        ("pages", list(range(1, 21)), range(15, 21), "pages>=15"),
        ("tags", [["a, b"], ["a, b", "c"], ["c"], ["a"], []], (["a, b"], ["a, b", "c"]), "tags(tags)=a, b"),
        ("input", QUESTIONS, QUESTIONS[1::3], "words(input)=card"),
        ("input", ["so " * n for n in range(1, 9)], ("so " * 7, "so " * 8), "length(input)>=21"),
        ("context", ["so " * n for n in range(22, 30)], ("so " * 28, "so " * 29), "length(context)>=84"),
        ("date", DAYS, DAYS[16:], "date>=2024-05-17"),
    ],
)
def test_a_pattern_s_where_gives_exactly_its_cases(runs, field, values, hit, where):
    before = cases(**{field: values})
    meant = [item["id"] for item in before if item[field] in ((hit,) if isinstance(hit, str) else hit)]
    compared = runs.compare(before, broken(before, lambda item: item["id"] in meant))
    (pattern,) = compared.get()["patterns"]
    assert pattern["where"] == [where]
    assert compared.keys(where=pattern["where"], limit=1000) == meant
    link = urlsplit(pattern["url"])
    assert runs.daemon.get(f"{link.path}?{link.query}")["total"] == pattern["cases"] == len(meant)
    within = compared.get(where=where)
    assert (within["counts"]["regressed"], within["deltas"][0]["signal"]) == (pattern["regressions"], "regressed")
    assert within["deltas"][0]["delta"] == pytest.approx(pattern["delta"])


def test_two_patterns_are_the_same_in_any_format_and_order(runs):
    before = cases(
        400, id=lambda n: f"{['billing', 'legal', 'help', 'sales'][n % 4]}/q{n}", tags=[["a"], ["b", "c"], []]
    )
    after = broken(
        before, lambda item: item["id"].startswith("legal") or (item["lang"], item["source"]) == ("de", "web")
    )
    summary = runs.compare(before, after).get()
    assert wheres(summary) == [["parts(id)=legal"], ["lang=de", "source=web"]]
    assert '"legal" in id' in summary["assessment"]
    assert summary["next_step"].endswith("see /pairs?where=parts%28id%29%3Dlegal&status=regressed.")
    runs.write("x.csv", [dict(reversed(item.items())) for item in reversed(before)])
    runs.write("y.csv", random.Random(1).sample(after, len(after)))
    again = runs.between("x", "y").get()["patterns"]
    assert [each | {"url": 0} for each in again] == [each | {"url": 0} for each in summary["patterns"]]


def test_outcomes_describe_nothing(runs):
    outcomes = {
        "mood": "odd",
        "reason": "Rude.",
        "output": "No.",
        "predicted_intent": "x",
        "latency_ms": 900,
        "turns": 9,
    }
    before = cases(mood=["calm"], reason=["Fine.", "Good."], output=["Yes."], latency_ms=[1, 2], turns=[1, 2])
    after = broken(before, lambda item: int(item["id"][1:]) % 7 == 0, **outcomes)
    for compared in (runs.compare(before, after), runs.between("run-42", "run-41")):
        assert compared.get()["patterns"] == []
    assert "spread evenly" in runs.between("run-41", "run-42").get()["assessment"]


def test_all_but_one_value_is_a_pattern(runs):
    before = cases(300, lang=["en", "en", "es", "de", "fr", "it"])
    compared = runs.compare(before, [c | {"passed": c["lang"] == "en" or n % 4 > 0} for n, c in enumerate(before)])
    (pattern,) = compared.get()["patterns"]
    assert (pattern["where"], pattern["cases"]) == (["lang!=en"], sum(c["lang"] != "en" for c in before))


@pytest.mark.parametrize("field", ["id", "prompt_tokens", "area"])
def test_what_can_make_no_pattern_still_keeps_regressions_from_being_called_even(runs, field):
    """The last cases broke, or those with many tokens, or those of an area that only the candidate records."""
    before = cases(prompt_tokens=range(100, 400))
    after = [item | {"area": "abc"[n % 3]} for n, item in enumerate(before)]
    is_hit = {"id": lambda id: int(id[1:]) > 190, "prompt_tokens": (330).__lt__, "area": "a".__eq__}[field]
    summary = runs.compare(before, broken(after, lambda item: is_hit(item[field]))).get()
    assert (summary["patterns"], summary["spread"]) == ([], {"kind": "unclear", "by": field})
    assert f"not spread evenly: they go with {field}" in summary["assessment"]


def test_texts_that_were_only_probed_are_not_said_to_be_even(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "_ALWAYS_READ", 100)
    before = cases(input=lambda n: f"{QUESTIONS[n % 9]} {n}")
    after = [item | {"passed": n % 7 > 0} for n, item in enumerate(before)]
    files = write_run(tmp_path / "a.jsonl", before), write_run(tmp_path / "b.jsonl", after)
    assert json.loads(rundelta("compare", *files, "--json").out)["spread"]["kind"] == "sampled"


def test_a_where_narrows_the_search_unless_it_chooses_by_outcome(runs):
    before = cases(400, mood=["calm", "odd"])
    compared = runs.compare(before, broken(before, lambda item: item["lang"] == "es", mood="odd"))
    assert wheres(compared.get(where="source=app")) == [["source=app", "lang=es"]]
    for where in ("baseline.passed=true", "candidate.mood=odd"):
        summary = compared.get(where=where)
        assert (summary["patterns"], summary["spread"]) == ([], None)


def test_few_regressions_are_not_said_to_be_spread_evenly(runs):
    before = cases()
    summary = runs.compare(before, broken(before, lambda _: False)).get()
    assert summary["counts"]["regressed"] > 0
    assert (summary["spread"]["kind"], "spread" in summary["assessment"]) == ("too_few", False)


def test_a_small_suite_shows_a_group_that_broke_whole(runs):
    before = cases(40, area=lambda n: "billing" if n < 7 else "other")
    after = [item | {"passed": item["area"] != "billing"} for item in before]
    assert wheres(runs.compare(before, after).get()) == [["area=billing"]]


@pytest.mark.parametrize("key", [{"id": lambda n: f"chat-{n // 12}/turn-{n % 12}"}, {"session_id": lambda n: n // 12}])
def test_one_broken_conversation_is_no_finding_about_its_words(runs, key):
    before = cases(360, input=lambda n: f"About {'zebras' if 24 <= n < 36 or n % 90 == 0 else 'life'}, {n}", **key)
    summary = runs.compare(before, [item | {"passed": n // 12 != 2} for n, item in enumerate(before)]).get()
    assert (summary["patterns"], summary["spread"]["kind"]) == ([], "clustered")


def test_cases_that_are_declared_independent_each_count(runs):
    before = cases(360, session_id=lambda n: n // 12, area=lambda n: "zoo" if 24 <= n < 36 or n % 90 == 0 else "town")
    compared = runs.compare(before, [item | {"passed": n // 12 != 2} for n, item in enumerate(before)])
    assert wheres(compared.get()) == []
    assert wheres(compared.get(cluster="none")) == wheres(compared.get(cluster="None")) == [["area=zoo"]]


def test_trials_that_only_got_flakier_make_a_pattern(runs):
    before = [item | {"trial": trial} for item in cases(90) for trial in range(3)]
    after = [item | {"passed": item["lang"] != "es" or item["trial"] > 0} for item in before]
    summary = runs.compare(before, after).get()
    assert (wheres(summary), summary["counts"]["regressed"]) == ([["lang=es"]], 0)
    assert "got worse: pass_rate -33.3 points" in summary["assessment"]


def test_benchmarks_go_by_ratio(runs):
    rng = random.Random(1)
    names = [f"{family}/{size}" for family in ("sort", "hash", "parse", "copy", "scan") for size in range(8)]
    before = [{"name": name, "time_ns": 10 ** rng.uniform(1, 7)} for name in names]
    after = [b | {"time_ns": b["time_ns"] * rng.gauss(2 if "hash" in b["name"] else 1, 0.03)} for b in before]
    (pattern,) = runs.compare(before, after).get()["patterns"]
    assert (pattern["where"], pattern["ratio"]) == (["parts(name)=hash"], pytest.approx(2, 0.05))


def test_a_steady_group_is_no_pattern_where_all_slowed_alike(runs):
    rng = random.Random(1)
    before = [{"name": f"b{n}", "kind": "cpu" if n % 4 else "disk", "time_ms": 100.0 + n} for n in range(800)]
    slowdowns = [0.1 + {"cpu": 0.02, "disk": 0.2}[b["kind"]] * rng.choice((-1, 1)) for b in before]
    after = [b | {"time_ms": b["time_ms"] * math.exp(slower)} for b, slower in zip(before, slowdowns, strict=True)]
    assert runs.compare(before, after).get()["patterns"] == []


def test_a_large_run_is_searched_by_a_sample_and_counted_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "_ALWAYS_READ", 500)
    monkeypatch.setattr(patterns, "_SEARCHED", (100, 100, 300))
    before = cases(1800, input=lambda n: f"{QUESTIONS[n % 9]} {n}")
    after = [item | {"passed": n % 3 != 1 or n % 4 > 0} for n, item in enumerate(before)]
    files = write_run(tmp_path / "a.jsonl", before), write_run(tmp_path / "b.jsonl", after)
    (found,) = json.loads(rundelta("compare", *files, "--json").out)["patterns"]
    assert (found["where"], found["cases"], found["regressions"]) == (["words(input)=card"], 600, 150)


def test_patterns_in_the_words_of_one_field_are_each_counted_by_their_own_word(tmp_path):
    words = ["bill", "card", "plan", "order", "parcel", "refund", "login"]
    before = cases(420, input=lambda n: f"{n}: my {words[n % 7]} {'is late ' * (n % 20)}")
    after = [item | {"passed": n % 7 != 1 and (n % 7 != 4 or n % 3 == 0)} for n, item in enumerate(before)]
    files = write_run(tmp_path / "a.jsonl", before), write_run(tmp_path / "b.jsonl", after)
    found = json.loads(rundelta("compare", *files, "--json").out)["patterns"]
    assert [(each["where"], each["cases"], each["regressions"]) for each in found] == [
        (["words(input)=card"], 60, 60),
        (["words(input)=parcel"], 60, 40),
    ]


def test_the_command_gives_flags_in_place_of_links(tmp_path):
    before = cases(area=["a b|c", "x", "y"])
    after = broken(before, lambda item: item["area"] == "a b|c", reason="Too rude.")
    files = write_run(tmp_path / "a.jsonl", before), write_run(tmp_path / "b.jsonl", after)
    shown = rundelta("compare", *files).out
    assert all(part in shown for part in ("Patterns", "Failure groups", "Too rude."))
    flags = shlex.split(shown.splitlines()[-1].partition(": add ")[2])
    assert flags == ["--where", "area=a b|c"]
    assert "| `area=a b\\|c` |" in rundelta("compare", *files, "--markdown").out
    assert "/pairs" not in rundelta("compare", *files, "--json").out


def test_a_group_is_named_whole_though_part_of_it_fell_further(runs):
    def run(broken):
        cases = [{"conversation_id": f"chat-{n // 3}", "turn": n % 3, "lang": "abcd"[n // 3 % 4]} for n in range(120)]
        passes = [
            3 if case["lang"] != "a" or not broken else int(case["turn"] == 2 and n > 30)
            for n, case in enumerate(cases)
        ]
        return [
            case | {"trial": t, "passed": t < count}
            for case, count in zip(cases, passes, strict=True)
            for t in range(3)
        ]

    assert wheres(runs.compare(run(False), run(True)).get()) == [["lang=a"]]
