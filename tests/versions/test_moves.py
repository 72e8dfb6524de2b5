"""Pins, notes and ids stay with a content, wherever it goes."""

import os
import shutil

import pytest

from rundelta.model.problems import Refusal
from rundelta.queries.notes import NotesQuery, list_notes
from rundelta.queries.parameters import ListQuery
from rundelta.queries.runs.show import current_show, request_show
from rundelta.queries.runs.versions import erase_versions
from rundelta.queries.suites.listing import list_suites, pin_baseline, unpin_baseline
from support.files import append, as_ndjson, verdicts, write_run
from support.versions import FILE


def test_a_pin_a_note_and_the_show_request_stay_with_their_content(bench):
    bench.write("PPP")
    bench.ask(pin_baseline, "runs", FILE)
    bench.write("PPF")
    bench.note(FILE, "On the second")
    bench.ask(request_show, "results", None, None)
    append(bench.folder / FILE, verdicts("PPFP")[3:])
    assert bench.notes(FILE) == ["On the second"]
    bench.write("FFF")
    for _ in range(2):
        assert bench.compare().baseline.name == "results@1"
        assert [bench.notes(f"results@{number}") for number in (1, 2, 3)] == [[], ["On the second"], []]
        assert bench.ask(current_show).run.name == "results@2"
        bench.rebuild()


def test_a_note_keeps_an_unfinished_run_and_one_system_of_a_file(bench):
    bench.write(as_ndjson(verdicts("PP", model="a") + verdicts("PFF", model="b"))[:-9])
    bench.note("results#model=b", "Cut short")
    bench.write("FF")
    assert (bench.run("results@1").state, bench.notes("results@1#model=b")) == ("partial", ["Cut short"])


def rename(old, new):
    old.rename(new)


def rename_and_append(old, new):
    append(old.rename(new), "\n")


def to_another_disk(old, new):
    shutil.copy2(old, new)
    old.unlink()


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize(
    ("move", "name"),
    [(rename, "archive/old.ndjson"), (rename_and_append, "old.jsonl"), (to_another_disk, f"archive/{FILE}")],
)
def test_a_moved_file_keeps_its_versions_pins_notes_and_ids(bench, move, name, is_down):
    bench.write("FP", name="other.jsonl")
    bench.write("PP", "PF")
    bench.ask(pin_baseline, "runs", FILE)
    bench.note("results@1", "On the first")
    old = bench.versions()
    (bench.folder / "archive").mkdir()
    if is_down:
        bench.close()
    move(bench.folder / FILE, bench.folder / name)
    if is_down:
        bench.start()
    assert [bench.run(each).path for each in (old[0].lasting_id, old[0].id, old[1].id)] == [name, name, f"{name}@1"]
    assert bench.history(name) == {2: "PF", 1: "PP"}
    assert bench.notes(f"{name}@1") == ["On the first"]
    assert bench.compare("other").baseline.path == name


def test_a_copy_is_a_move_only_once_the_original_is_gone(bench):
    bench.write("PP", "PF")
    os.link(bench.folder / FILE, bench.folder / "link.jsonl")
    shutil.copy2(bench.folder / FILE, bench.folder / "copy.jsonl")
    bench.look()
    assert [len(bench.versions(name)) for name in (FILE, "copy", "link")] == [2, 1, 1]
    (bench.folder / "link.jsonl").unlink()
    (bench.folder / FILE).unlink()
    bench.look()
    assert bench.history("copy") == {2: "PF", 1: "PP"}


def test_a_new_run_with_the_bytes_of_a_deleted_one_is_no_move(bench):
    bench.write("PP", "PF")
    os.utime(bench.folder / FILE, (1, 1))
    bench.note(FILE, "Mine")
    (bench.folder / FILE).unlink()
    bench.write("PF", name="next.jsonl")
    assert (bench.history("next"), bench.notes("next")) == ({1: "PF"}, [])


@pytest.mark.parametrize("first_seen", [FILE, "b.jsonl"])
def test_two_files_that_swap_names_swap_histories(bench, first_seen):
    bench.write("PP", "PF")
    bench.write("FFF", "FFP", "FPP", name="b.jsonl")
    for old, new in ((FILE, ".spare"), ("b.jsonl", FILE), (".spare", "b.jsonl")):
        (bench.folder / old).rename(bench.folder / new)
    bench.run(first_seen)
    bench.service.await_versions()
    bench.look()
    assert (bench.history("b"), bench.history()) == ({2: "PF", 1: "PP"}, {3: "FPP", 2: "FFP", 1: "FFF"})


@pytest.mark.parametrize("first_seen", [FILE, "old.jsonl"])
def test_a_file_that_is_moved_aside_for_a_new_one_takes_its_versions_along(bench, first_seen):
    bench.write("PP", "PF")
    (bench.folder / FILE).rename(bench.folder / "old.jsonl")
    write_run(bench.folder / FILE, verdicts("FF"))
    bench.versions(first_seen)
    bench.look()
    assert (bench.history("old"), bench.history()) == ({2: "PF", 1: "PP"}, {1: "FF"})
    assert bench.compare().baseline.name == "old"


def test_a_file_that_is_moved_over_another_is_its_next_version(bench):
    for results in ("PP", "PF", "PF", "FF"):
        bench.write(results, name="new.jsonl")
        (bench.folder / "new.jsonl").replace(bench.folder / FILE)
        bench.look()
    assert bench.history() == {3: "FF", 2: "PF", 1: "PP"}


def test_a_renamed_folder_keeps_its_pin(bench):
    bench.write("PP", "PF", "FF", name=f"before/{FILE}")
    bench.ask(pin_baseline, "before", "results@1")
    (bench.folder / "before").rename(bench.folder / "after")
    assert bench.compare().baseline.path == f"after/{FILE}@1"


def test_a_start_with_other_folders_loses_nothing(bench):
    bench.write("PP", "PF", name=f"team/{FILE}")
    bench.note("results@1", "Kept")
    bench.start(bench.folder.with_name("elsewhere"), keep_deleted_days=0, max_kept_mb=0, max_version_days=0)
    bench.service.upkeep()
    for folder in (bench.folder / "team", bench.folder):
        bench.start(folder)
        assert (bench.history(), bench.notes("results@1")) == ({2: "PF", 1: "PP"}, ["Kept"])


def test_a_pin_holds_whichever_folder_above_it_is_watched(bench):
    team = bench.folder / "team"
    bench.write("PP", "PF", "FP", "FF", name=f"team/{FILE}")
    bench.ask(pin_baseline, "team", "results@1")
    bench.start(team)
    assert bench.compare().baseline.name == "results@1"
    assert bench.ask(list_suites, ListQuery()).suites[0].baseline == bench.run("results@1").id
    bench.ask(pin_baseline, "team", "results@2")
    bench.start()
    assert bench.compare().baseline.name == "results@2"
    team.rename(team.with_name("crew"))
    assert bench.compare().baseline.path == f"crew/{FILE}@2"
    bench.start(team.with_name("crew"))
    bench.ask(unpin_baseline, "crew")
    assert (bench.compare().baseline.name, bench.service.state.pins()) == ("results@3", {})


def test_a_note_on_an_erased_version_has_the_path_that_its_file_moved_to(bench):
    bench.write("PP", "PF", "FF")
    bench.note("results@2", "Mine")
    (bench.folder / FILE).rename(bench.folder / "z.jsonl")
    bench.ask(erase_versions, "z@2")
    assert [note.path for note in bench.ask(list_notes, NotesQuery()).notes] == ["z.jsonl@2"]


def test_versions_that_are_not_served_are_said_to_be_kept(bench):
    bench.write("PP", "PF", name=f"team/{FILE}")
    path = bench.folder / "team" / FILE
    bench.start(bench.folder / "other")
    for cause in ("is not in a watched folder", "was deleted"):
        for name in (FILE, "results@1", f"team/{FILE}", str(path)):
            with pytest.raises(Refusal) as raised:
                bench.versions(name)
            assert raised.value.detail == f"{path} {cause}. The daemon keeps 2 versions of it."
        path.unlink(missing_ok=True)
