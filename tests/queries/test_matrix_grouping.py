"""Which runs are repeats, what their groups are called, and when a reply may be used again."""

import json
from unittest.mock import patch

import pytest

from rundelta.meaning.configuration import is_per_run
from rundelta.queries.matrix import opening
from rundelta.queries.matrix.parameters import MatrixQuery
from rundelta.queries.matrix.summary import get_matrix
from rundelta.queries.notes import SectionBody, add_section, delete_note
from support.files import append, write_run
from support.inline import ask, in_process
from support.matrix import Matrix, passing, write_directory, write_models


def write(runs, *configurations):
    for number, configuration in enumerate(configurations):
        runs.write(f"r{number}.ndjson", passing(2, 4, **configuration))


def sizes(runs, **parameters):
    return {name: len(group["runs"]) for name, group in Matrix(runs, **parameters).groups.items()}


def test_prompt_versions_of_one_model_are_not_its_repeats(runs):
    write_models(runs, bot=[passing(2 * number, 20, prompt_version=f"v{number}") for number in range(11)])
    matrix = Matrix(runs)
    assert list(matrix.groups) == [f"prompt_version=v{number}" for number in range(10, -1, -1)]
    assert (matrix["group_by"], matrix["warnings"]) == ("prompt_version", [])
    assert not any("Highly Variable" in badges for badges in matrix.badges.values())

    pooled = Matrix(runs, group_by="model")
    assert (list(pooled.groups), pooled["varies"], pooled["comparable"]) == (["bot"], ["prompt_version"], True)
    assert "The runs of bot differ in prompt_version" in pooled.warnings["mixed_configurations"]
    assert "differ in prompt_version" in pooled.groups["bot"]["badge_reasons"]["Highly Variable"]
    assert "highly variable" not in pooled.text["bottom_line"]
    assert "averaged as if they were repeats" in pooled.text["bottom_line"]


def test_groups_are_named_by_the_fields_that_it_takes_to_tell_them_apart(runs):
    grid = [{"model": model, "temperature": heat, "api": f"{model}-api"} for model in "ab" for heat in (0, 0.7)]
    write(runs, *grid, grid[0], {"model": "a", "api": "a-api"})
    matrix = Matrix(runs)
    assert sizes(runs) == {"a": 1, "a / temperature=0": 2} | dict.fromkeys(
        ("a / temperature=0.7", "b / temperature=0", "b / temperature=0.7"), 1
    )
    assert (matrix["group_by"], matrix["varies"]) == ("model,temperature", ["model", "temperature", "api"])
    assert matrix.groups["b / temperature=0"]["configuration"] == {"model": "b", "temperature": "0", "api": "b-api"}


def test_what_differs_on_every_run_splits_no_repeats(runs):
    for number in (1, 2, 3):
        about = {
            "model": "bot", "run_id": f"r{number}", "started": f"2026-03-0{number}T10:00:00Z", "random_seed": number,
            "duration": f"{number}m 3s", "total_cost": number / 7, "summary": {"passed": number, "best": f"c{number}"},
        }  # fmt: skip
        runs.write(f"r{number}.json", json.dumps(about | {"results": passing(number, 4, host=f"ci-{number}")}))
        write_directory(runs.folder / f"d{number}", {"right": [True]}, model="agent", cost_usd=number, num_turns=number)
    assert sizes(runs) == {"bot": 3, "agent": 3}
    assert "mixed_configurations" not in Matrix(runs, group_by="model").warnings


@pytest.mark.parametrize(
    ("per_run", "fields"),
    [
        (True, {
            "wall_clock_s": 3.5, "token_usage.input": 9, "accuracy": 0.8, "context_recall": 0.7, "n_passed": 3,
            "max_latency_ms": 80, "status": "ok", "config.seed": 1, "config.output_dir": "/o/1", "build_number": 7,
            "routing.served.x": 3, "cost": "$0.40", "openai_api_key": "k", "replicate": 2, "wandb_url": "u",
        }),
        (False, {
            "max_tokens": 512, "timeout_s": 60, "similarity_threshold": 0.8, "frequency_penalty": 0.5, "lora_rank": 8,
            "precision": "bf16", "loss": "dpo", "config.precision": 16, "commit": "a1b2c3d", "routing.sha": "f0",
            "model": "2026-03-01", "use_similarity": True, "chunk_size": 200, "num_fewshot": 5, "max_score": 5,
            "thinking_tokens": 8192, "n": 5, "retries": 3, "ignore_errors": True,
        }),
    ],
)  # fmt: skip
def test_results_and_circumstances_are_told_from_settings(per_run, fields):
    assert [field for field, value in fields.items() if is_per_run(field, value) != per_run] == []


def grouped(service, tmp_path, field, values, items=None, is_in_items=False):
    """The sizes of the groups of runs that differ only in one field, and what the reply says of it."""
    folder = tmp_path / "runs" / str(len(list((tmp_path / "runs").iterdir())))
    for number, value in enumerate(values):
        own, cases = {field: value}, (items or [passing(2, 4)] * 2)[number]
        if is_in_items:
            write_run(folder / f"r{number}.csv", [case | own | {"model": "bot"} for case in cases])
        else:
            write_run(folder / f"r{number}.json", json.dumps(own | {"model": "bot", "results": cases}))
    matrix = matrix_of(service, folder=folder.name)
    said = " ".join(each.detail for each in matrix.warnings if each.code == "setting_or_result")
    assert said in matrix.analysis["bottom_line"].text
    return [len(group.runs) for group in matrix.groups], said.partition(",")[0].removeprefix("Runs that differ in ")


def test_a_number_that_may_be_a_setting_keeps_runs_apart_and_is_named(service, tmp_path):
    for field, values in [
        ("thinking_tokens", (1024, 31999)), ("precision", (16, "4bit")), ("n", (1, 21)), ("retries", (0, 3)),
        ("reasoning_tokens", (None, 2000)), ("memory_gb", (0.5, 1.5)), ("warmup_s", (5, 30)),
    ]:  # fmt: skip
        for is_in_items in (False, True):
            found = grouped(service, tmp_path, field, values, is_in_items=is_in_items)
            assert found == ([1, 1], f"{field} are kept apart"), is_in_items
    assert grouped(service, tmp_path, "max_errors", (1, 5)) == ([1, 1], "")


def test_totals_split_no_repeats_and_are_named_only_if_they_may_be_settings(service, tmp_path):
    for field, values in [
        ("accuracy", (0.8, 0.9)), ("duration_s", (40, 43)), ("total_tokens", (1000, 2000)), ("cost_usd", (1, 2)),
        ("thinking_tokens", (18_000, 17_911)), ("precision", (0.8, 0.83)), ("output_tokens", (950, 1012)),
        ("reasoning_tokens", (17_920, 18_368)), ("eval_seconds", (41, 43)), ("total_requests", (41, 43)),
    ]:  # fmt: skip
        assert grouped(service, tmp_path, field, values) == ([2], ""), field
    for field, values in [("duration", (30, 60)), ("output_tokens", (128, 512)), ("precision", (0.8, 0.9))]:
        assert grouped(service, tmp_path, field, values) == ([2], f"{field} are averaged as repeats")
    assert grouped(service, tmp_path, "n", (4, 5), [passing(2, 4), passing(2, 5)]) == ([2], "")
    retried = [[case | {"retries": n * each} for n, case in enumerate(passing(2, 3))] for each in (0, 1)]
    assert grouped(service, tmp_path, "retries", (0, 3), retried) == ([2], "")


def test_a_field_that_is_constant_in_one_run_by_chance_splits_nothing(runs):
    tools = [item | {"tool": f"t{number}"} for number, item in enumerate(passing(2, 4))]
    write_models(runs, bot=[passing(2, 4, tool="t0"), passing(2, 4, tool="t1"), tools])
    assert sizes(runs) == {"bot": 3}


def test_a_setting_counts_however_it_is_written(runs):
    runs.write("a.ndjson", passing(2, 4, model="bot", temperature=0.7, stream=True))
    runs.write("b.csv", passing(2, 4, model_name="bot ", Temperature="0.70", stream="TRUE"))
    runs.write("c.ndjson", passing(2, 4))
    runs.view("c", metadata={"model": "bot", "temperature": 0.7, "stream": True})
    runs.write("d.ndjson", [*passing(2, 3, model="bot", temperature=1, stream=True), {"id": "c3", "error": "503"}])
    assert sizes(runs) == {"temperature=0.7": 3, "temperature=1": 1}


def test_long_prompts_that_end_differently_get_short_names_of_their_own(runs):
    write(runs, *({"model": "bot", "prompt": "Be kind. " * 200 + end} for end in "aab"))
    found = sizes(runs)
    assert sorted(found.values()) == [1, 2]
    assert all(name.startswith("prompt=Be kind.") and len(name) < 50 for name in found)


@pytest.mark.parametrize("recorded", [{}, {"temperature": 0, "dataset": "faq"}])
def test_runs_that_do_not_say_what_they_tested_stand_alone(runs, recorded):
    write(runs, recorded, recorded)
    matrix = Matrix(runs)
    assert (list(matrix.groups), matrix["group_by"]) == (["r0", "r1"], "run")
    assert "do not record what they tested" in matrix.warnings["ungrouped"]


def test_with_no_model_runs_of_one_commit_are_repeats(runs):
    write(runs, {"commit": "a1"}, {"commit": "a1"}, {"commit": "b2"}, {})
    assert sizes(runs) == {"commit=a1": 2, "commit=b2": 1, "r3": 1}


def test_a_label_speaks_for_all_but_the_model_and_the_judge(runs):
    same = {"model": "a", "judge_model": "j"}
    write(
        runs, same | {"commit": "x"}, same | {"commit": "y"}, same, same | {"model": "b"}, same | {"judge_model": "k"}
    )
    for number, label in enumerate(("old", "old", "new", "old", "old")):
        runs.view(f"r{number}", config=label)
    assert sizes(runs) == {
        "a / old / judge_model=j": 2, "a / new / judge_model=j": 1, "b / old / judge_model=j": 1,
        "a / old / judge_model=k": 1,
    }  # fmt: skip


def test_a_label_that_reads_like_a_model_does_not_join_its_group(runs):
    write(runs, {"model": "a"}, {}, {"model": "b"}, {})
    runs.view("r1", config="a")
    runs.view("r3", config="b")
    assert sorted(sizes(runs).values()) == [1, 1, 1, 1]


def test_one_file_is_split_by_its_prompts_but_not_by_kinds_of_case(runs):
    counts = {("a", "v1"): 1, ("a", "v2"): 2, ("b", "v1"): 3, ("b", "v2"): 4}
    items = [
        item | {"model": model, "prompt_version": prompt, "variant": "xy"[number % 2]}
        for (model, prompt), count in counts.items()
        for number, item in enumerate(passing(count, 4))
    ]
    runs.write("all.csv", items)
    assert Matrix(runs).means("pass_rate") == {f"{m} / prompt_version={p}": n / 4 for (m, p), n in counts.items()}
    assert runs.daemon.rows("/matrix/cases", "cases", folder=runs.name, limit=3, q="c")[3]["spread"] == 1


@pytest.fixture
def service(tmp_path):
    for name, prompt in (("a", "v1"), ("b", "v2")):
        write_run(tmp_path / f"runs/{name}.ndjson", passing(2, 4, model=name, prompt_version=prompt, score=0.5))
    with in_process(tmp_path / "runs", tmp_path / "state") as started:
        yield started


def matrix_of(service, **asked):
    return ask(service, get_matrix, MatrixQuery(**asked))


def test_a_repeated_request_reads_no_run(service):
    first = matrix_of(service)
    with patch.object(opening, "_opened", side_effect=AssertionError):
        assert matrix_of(service) == first
    assert (first.primary, matrix_of(service, primary="score").primary) == ("pass_rate", "score")


def test_no_reply_outlives_a_change(service, tmp_path):
    folder = tmp_path / "runs"

    def means():
        return {group.name: group.metrics["pass_rate"].mean for group in matrix_of(service).groups}

    assert means() == {"a": 0.5, "b": 0.5}
    append(folder / "a.ndjson", [{"id": "c4", "passed": True, "model": "a", "prompt_version": "v1"}])
    assert means() == {"a": 0.6, "b": 0.5}
    write_run(folder / "b.ndjson", passing(1, 4, model="b"))
    assert means() == {"a": 0.6, "b": 0.25}
    write_run(folder / "b.view.json", json.dumps({"metadata": {"model": "c"}}))
    assert means() == {"a": 0.6, "c": 0.25}
    write_run(folder / "rundelta.toml", 'primary = "score"')
    assert matrix_of(service).primary == "score"
    write_run(folder / "anova.json", '{"anova": {}}')
    assert matrix_of(service).anova == {"anova": {}}
    note = ask(service, add_section, SectionBody(section="bottom_line", text="Take a.", author="qa"))
    assert matrix_of(service).analysis["bottom_line"].text == "Take a."
    ask(service, delete_note, note.id)
    assert matrix_of(service).analysis["bottom_line"].author is None
    (folder / "a.ndjson").unlink()
    assert means() == {"c": 0.25}


def test_a_section_written_by_model_shows_while_the_default_groups_alike(service, tmp_path):
    ask(service, add_section, SectionBody(section="bottom_line", text="Take a.", author="qa", group_by="model"))
    assert matrix_of(service).analysis["bottom_line"].author == "qa"
    write_run(tmp_path / "runs/c.ndjson", passing(2, 4, model="a", prompt_version="v3"))
    assert matrix_of(service).analysis["bottom_line"].author is None
    assert matrix_of(service, group_by="model").analysis["bottom_line"].stale
