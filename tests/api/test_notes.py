import pytest

from support.files import verdicts, write_run


def post(daemon, **body):
    return daemon.http.post("/notes", params={"wait": 60}, json=body)


def add(runs, name, **body):
    reply = post(runs.daemon, run=f"{runs.name}/{name}", **body)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_a_case_shows_the_notes_of_both_runs(runs):
    compared = runs.compare(verdicts("PPF"), verdicts("PFF"))
    first = add(runs, "run-41", key="c1", text="Passed by luck <b>", author="qa")
    second = add(runs, "run-42", key="c1", score=True, metric="correct")
    add(runs, "run-42", key="c2", text="Another case")

    case = compared.get("/case", key="c1")
    assert case["notes"] == [first, second]
    assert (first["kind"], first["text"], first["author"]) == ("comment", "Passed by luck <b>", "qa")
    assert (second["kind"], second["score"], second["run"]) == ("score", 1, runs.run("run-42")["id"])
    assert case["status"] == "regressed"
    assert compared.get("/case", key="c0")["notes"] == []


def test_a_note_follows_its_item_under_another_pairing(runs):
    compared = runs.compare(verdicts("PPF"), verdicts("PFF")[::-1])
    note = add(runs, "run-42", key="c0", score=0)
    assert compared.get("/case", key="2", pair_by="position")["notes"] == [note]
    assert compared.get("/case", key="0", pair_by="position")["notes"] == []

    by_place = add(runs, "run-42", key=0, text="First in the file", pair_by=["position"])
    assert compared.get("/case", key="c2")["notes"] == [by_place]


def test_a_key_may_come_from_the_comparison_with_the_baseline(runs):
    before = [{"input": text, "passed": True} for text in ("hello", "bye")]
    compared = runs.compare(before, [item | {"id": f"n{n}"} for n, item in enumerate(before)])
    note = add(runs, "run-42", key="bye", text="Too curt")
    assert note["key_fields"] == ["input"]
    assert compared.get("/case", key="bye")["notes"] == [note]


def test_notes_are_listed_paged_and_deleted(runs):
    runs.write("a.ndjson", verdicts("PPF"))
    made = [add(runs, "a", key=f"c{n % 2}", text=f"note {n}") for n in range(5)]
    run = made[0]["run"]
    assert runs.daemon.rows("/notes", "notes", run=f"{runs.name}/a", limit=2) == made
    assert runs.daemon.get("/notes", run=run, key="c1")["notes"] == made[1::2]

    assert runs.daemon.http.delete("/notes", params={"id": made[-1]["id"]}).json() == made[-1]
    assert runs.daemon.http.delete("/notes", params={"id": made[-1]["id"]}).json()["code"] == "note_not_found"
    assert runs.daemon.http.delete("/notes").status_code == 400
    assert add(runs, "a", key="c0", text="later")["id"] > made[-1]["id"]

    (runs.folder / "a.ndjson").unlink()
    assert runs.daemon.get("/notes", run=run)["total"] == 5


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"key": "c0"}, "bad_body"),
        ({"key": "c0", "text": "  "}, "bad_body"),
        ({"key": "c0", "score": "high"}, "bad_body"),
        ({"key": "c0", "text": "x", "metric": "tone"}, "bad_body"),
        ({"key": "c0", "text": "x" * 20_001}, "bad_body"),
        ({"key": "c0", "txet": "x"}, "bad_body"),
        ({"key": "c9", "text": "x"}, "case_not_found"),
        ({"key": "c2", "text": "only the baseline has it"}, "case_not_found"),
        ({"key": "c0", "text": "x", "run": "no-such-run"}, "run_not_found"),
    ],
)
def test_a_note_that_cannot_be_placed_is_refused(runs, body, code):
    runs.compare(verdicts("PPF"), verdicts("PF"))
    assert post(runs.daemon, **{"run": f"{runs.name}/run-42"} | body).json()["code"] == code
    assert runs.daemon.get("/notes", run=f"{runs.name}/run-42")["total"] == 0


def test_a_section_needs_an_author_and_a_real_matrix(runs):
    runs.write("a.ndjson", verdicts("PP"))
    section = {"section": "bottom_line", "text": "Fine.", "folder": runs.name}
    assert post(runs.daemon, **section).json()["code"] == "bad_body"
    assert post(runs.daemon, **section | {"author": "qa", "folder": "../.."}).json()["code"] == "folder_not_found"
    note = post(runs.daemon, **section, author="qa").json()
    assert runs.daemon.get("/notes", suite=runs.name)["notes"] == [note]


def test_notes_survive_a_restart_and_a_rebuilt_index(start, tmp_path):
    for name in "ab":
        write_run(tmp_path / "runs" / f"{name}.ndjson", verdicts("PF"))
    daemon = start()
    note = post(daemon, run="b", key="c1", text="Keep me").json()
    daemon.stop()
    for file in (tmp_path / "state").glob("index.db*"):
        file.unlink()
    assert start().get("/compare/a/b/case", key="c1")["notes"] == [note]
