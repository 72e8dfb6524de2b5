import pytest
from pytest import approx

from rundelta.cli.agent.digests import comparison_digest
from support.labels import marks, predictions, rated

PEOPLE, JUDGE = marks()
WORDS = dict(zip((1, 3, 4, 5), ("wrong", "vague", "useful", "ideal"), strict=True))


def agreement(runs, items, form="ndjson", **parameters):
    found = runs.compare(items, items, (form, form)).get(**parameters)["agreement"]
    return [each for each in found if each["run"] == "candidate"]


def note(runs, key, score, run="run-42.ndjson", **more):
    body = {"run": f"{runs.name}/{run}", "key": key, "score": score, **more}
    return runs.daemon.http.post("/notes", json=body).raise_for_status().json()["id"]


@pytest.fixture(autouse=True)
def no_notes_left(shared_daemon):
    yield
    for each in shared_daemon.http.get("/notes", params={"limit": 1000}).json()["notes"]:
        shared_daemon.http.delete("/notes", params={"id": each["id"]})


# The values of scikit-learn 1.9.1's cohen_kappa_score: for marks, with weights="quadratic" and labels=[1, 2, 3, 4, 5].
@pytest.mark.parametrize(
    ("fields", "form", "scale", "kappa"),
    [
        ({"score": JUDGE, "human_score": PEOPLE}, "ndjson", "ordinal", 0.735577),
        ({"Judge Rating": JUDGE, "Human Rating": PEOPLE}, "csv", "ordinal", 0.735577),
        (
            {"judge_label": map(WORDS.get, JUDGE), "human_label": [f"{WORDS[mark].upper()} " for mark in PEOPLE]},
            "csv",
            "nominal",
            0.609756,
        ),
        (
            {"passed": [mark > 3 for mark in JUDGE], "human_label": ["Pass" if m > 3 else "FAIL" for m in PEOPLE]},
            "ndjson",
            "binary",
            0.556213,
        ),
        (
            {"judge_passed": [mark > 3 for mark in JUDGE], "human_passed": [mark > 3 for mark in PEOPLE]},
            "csv",
            "binary",
            0.556213,
        ),
    ],
)
def test_kappa_is_scikit_learns(runs, fields, form, scale, kappa):
    (found,) = agreement(runs, rated(**fields), form)
    assert (found["judge"], found["rater"]) == tuple(fields)
    assert (found["scale"], found["rated"], found["kappa"]) == (scale, 60, approx(kappa, abs=1e-6))
    assert found["interval"][0] < kappa < found["interval"][1]
    assert scale == "binary" or found["share"] == approx(44 / 60)


def test_disputes_come_furthest_first_and_follow_where(runs):
    items = rated(score=[5, 4, 5, 1, 3, 3], human_score=[4, 4, 1, None, "unsure", 3], topic="aabbbb")
    (found,) = agreement(runs, items)
    assert found["disputes"] == [{"key": "c2", "rater": "1", "judge": "5"}, {"key": "c0", "rater": "4", "judge": "5"}]
    assert (found["rated"], found["left_out"], found["share"]) == (4, 1, 0.5)
    assert [each["key"] for each in agreement(runs, items, where="topic=a")[0]["disputes"]] == ["c0"]


def test_each_field_goes_with_the_judge_of_the_same_thing(runs):
    scores = [{"tone": one, "accuracy": other} for one, other in zip(JUDGE, PEOPLE, strict=True)]
    found = agreement(runs, rated(scores=scores, human_accuracy=PEOPLE))
    assert [(each["judge"], each["kappa"]) for each in found] == [("scores.accuracy", 1)]


@pytest.mark.parametrize(
    "fields",
    [
        {"score": [0.2, 0.9, 0.7, 1], "human_score": [1, 5, 4, 5]},
        {"score": [2, 9, 7, 10], "human_score": [1, 5, 4, 5]},
        {"score": [0.2, 0.9, 0.7, 1], "human_label": [True, False, True, True]},
        {"passed": [True, False, True, True], "human_score": [1, 5, 4, 5]},
        {"judge_label": "ABAB", "human_label": ["good", "bad", "good", "bad"]},
        {"judge_label": ["ok", "bad", "good", "ok"], "human_label": [1, 0, 1, 1]},
    ],
)
def test_different_scales_are_not_compared(runs, fields):
    (found,) = agreement(runs, rated(**fields))
    assert (found["scale"], found["share"], found["kappa"], found["disputes"]) == (None, None, None, [])
    assert "seem to be on different scales" in found["reading"]


def test_fine_scores_agree_within_a_tenth_of_their_scale(runs):
    (found,) = agreement(runs, rated(score=[0.8, 0.31, 0.5], human_score=[0.7, 0.3, 0.9]))
    assert (found["tolerance"], found["disputed"]) == (0.1, 1)


def test_fields_that_only_mention_people_are_no_ratings(runs):
    flags = [True, False, True, False]
    others = {"is_human": flags, "needs_human_review": flags, "annotator": [1, 0, 1, 0], "human_eval_score": flags}
    assert agreement(runs, rated(passed=flags, judge_id="abab", annotator_id="abab", **others)) == []


def test_a_persons_class_is_not_set_against_a_verdict(runs):
    items = [each | {"human_label": int(each.pop("label"))} for each in predictions("010101", "010100", passed=True)]
    summary = runs.compare(items, items).get()
    assert (summary["labels"]["gold"], summary["agreement"]) == ("human_label", [])


def test_a_few_ratings_by_people_decide_cases_only_if_nothing_else_does(runs):
    def regressed(**judge):
        before = rated(human_correct=[True, None, None], **{name: each[0] for name, each in judge.items()})
        after = rated(human_correct=[False, None, None], **{name: each[1] for name, each in judge.items()})
        return runs.compare(before, after).keys(status="regressed")

    assert regressed(score=([0.9, 0.8, 0.7], [0.9, 0.2, 0.7])) == ["c1"]
    assert regressed() == ["c0"]


@pytest.mark.parametrize(
    ("judge", "person"),
    [
        ("passed", "human_passed"),
        ("passed", "expert_tone_score"),
        ("judge_passed", "human_passed"),
        ("judge.passed", "annotator1.passed"),
        ("score", "human_score"),
    ],
)
def test_a_persons_label_is_not_the_failed_assertion(runs, judge, person):
    before = rated(**{person: [True] * 3, judge: [True] * 3})
    after = rated(**{person: [False, False, True], judge: [False, True, True]})
    summary = runs.compare(before, after).get()
    assert [(each["dataset_item_id"], each["assertion"]) for each in summary["regressions"]] == [("c0", judge)]


@pytest.mark.parametrize("checks", [["human_passed"], ["tone_passed", "hands_over_to_human_passed"]])
def test_a_lone_label_or_a_check_that_is_about_people_still_decides(runs, checks):
    before = dict.fromkeys(checks, (True, True))
    summary = runs.compare(rated(**before), rated(**before | {checks[-1]: (False, True)})).get()
    assert [each["assertion"] for each in summary["regressions"]] == checks[-1:]


def test_kappa_is_undefined_where_nothing_varies(runs):
    (found,) = agreement(runs, rated(passed=[True] * 5, human_label=["yes"] * 5))
    assert (found["share"], found["kappa"], found["interval"]) == (1, None, None)
    assert "Kappa is undefined: both gave one and the same rating" in found["reading"]


def test_a_failed_judge_is_in_no_dispute(runs):
    items = rated(score=[0, 4, 5, 2], human_score=[5, 4, 5, 2], judge_error=["503", None, None, None])
    (found,) = agreement(runs, items)
    assert (found["rated"], found["left_out"], found["disputed"]) == (3, 1, 0)


def test_notes_count_at_once_by_author_and_the_last_score_stands(runs):
    items = rated(passed=[True, True, False, False], score=[0.9, 0.8, 0.1, 0.3])
    compared = runs.compare(items, items)
    tag = runs.daemon.request(compared.path).headers["etag"]
    for key, score in (("c0", False), ("c1", True), ("c2", False), ("c3", True), ("c0", True)):
        last = note(runs, key, score, author="qa")
    note(runs, "c0", False, author="triage-agent")
    note(runs, "c0", 0.85, "run-41.ndjson", metric="score")
    note(runs, "c0", 1, "run-41.ndjson", metric="tone")
    summary = runs.daemon.http.get(compared.path, headers={"If-None-Match": tag}).json()
    qa, agent, unsigned, tone = summary["agreement"]
    assert (qa["rater"], qa["rated"], qa["kappa"]) == ("qa", 4, 0.5)
    assert qa["disputes"] == [{"key": "c3", "rater": "pass", "judge": "fail"}]
    assert 'notes by "triage-agent" and the judge (passed) agree on 0 of 1 case' in agent["reading"]
    assert (unsigned["run"], unsigned["rater"], unsigned["judge"], unsigned["share"]) == ("baseline", None, "score", 1)
    assert "no judge rates the same thing" in tone["reading"]
    assert comparison_digest(summary)["agreement"][0]["first_disputes"] == qa["disputes"]
    runs.daemon.http.delete("/notes", params={"id": last})
    assert compared.get()["agreement"][0]["disputed"] == 2


def test_a_note_follows_its_case_under_another_key_and_needs_trials_that_agree(runs):
    items = [
        {"id": f"c{n}", "name": f"n{n}", "trial": trial, "passed": bool(n or trial)}
        for n in range(3)
        for trial in range(2)
    ]
    compared = runs.compare(items, items)
    compared.get()
    for key in ("c0", "c1"):
        note(runs, key, False)
    (found,) = compared.get(key="name")["agreement"]
    assert (found["rated"], found["left_out"], found["disputes"][0]["key"]) == (1, 1, "n1")


def test_notes_stay_out_of_whatever_is_shared(runs):
    items = rated(passed=[True, False], human_label=[True, True])
    compared = runs.compare(items, items)
    compared.get()
    note(runs, "c0", False, author="private-name")
    assert "private-name" in runs.daemon.request(compared.path).text
    for route in ("/snapshot", "/export?format=html", "/export?format=markdown"):
        text = runs.daemon.request(compared.path + route).text
        assert "private-name" not in text
        assert "agree on 1 of 2 items" in text
