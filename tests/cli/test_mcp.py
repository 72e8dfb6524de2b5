"""`rundelta mcp`, as the SDK's own client meets it."""

import json
import socket
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from rundelta.cli import client
from rundelta.cli.agent.fitting import REPLY_CHARACTERS
from rundelta.cli.agent.server import create_server
from support.command import rundelta
from support.conversations import refund_item
from support.daemon import COMMAND, clean_environment
from support.files import verdicts
from support.suites import write_history


class Agent:
    def __init__(self, portal, session):
        self._portal, self.session = portal, session

    def tools(self):
        return self._portal.call(self.session.list_tools).tools

    def _call(self, tool, arguments):
        result = self._portal.call(self.session.call_tool, tool, arguments)
        (content,) = result.content
        assert len(content.text) <= REPLY_CHARACTERS
        return result.is_error, content.text

    def call(self, tool, **arguments):
        is_error, text = self._call(tool, arguments)
        assert not is_error, text
        return json.loads(text)

    def error(self, tool, **arguments):
        is_error, text = self._call(tool, arguments)
        assert is_error, text
        return text


@contextmanager
def connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as session:
        yield Agent(portal, session)


@pytest.fixture(scope="module")
def agent(shared_daemon):
    arguments = [*COMMAND[1:], "mcp", "--url", shared_daemon.url]
    with connected(StdioServerParameters(command=COMMAND[0], args=arguments, env=clean_environment())) as connection:
        yield connection


def write(runs, baseline, candidate):
    runs.compare(baseline, candidate)
    return {"baseline": f"{runs.name}/run-41", "candidate": f"{runs.name}/run-42"}


def test_every_tool_and_argument_is_described(agent):
    tools = {tool.name: tool for tool in agent.tools()}
    assert {name for name, tool in tools.items() if not tool.annotations.read_only_hint} == {"show", "add_note"}
    for tool in tools.values():
        assert tool.description
        assert all(each["description"] for each in tool.input_schema["properties"].values()), tool.name
    assert "no ship or hold verdict" in agent.session.instructions


def test_runs_are_listed_in_pages(agent, runs):
    write(runs, verdicts("PP"), verdicts("PF"))
    first = agent.call("list_runs", text=runs.name + "/", limit=1)
    assert (first["runs"][0]["name"], first["runs"][0]["pass_rate"], first["total"]) == ("run-42", 0.5, 2)
    assert "offset=1" in first["more"]
    assert "more" not in agent.call("list_runs", suite=runs.name, offset=1)


def test_compare_leads_with_comparability_and_shows_nothing(agent, runs):
    shown = runs.daemon.get("/show")["requested_at"]
    reply = agent.call("compare", **write(runs, verdicts("PPF", cost_usd=1), verdicts("PFP", cost_usd=2)))
    assert list(reply).index("comparable") < list(reply).index("regressions") < list(reply).index("deltas")
    assert [[each["key"] for each in reply[name]] for name in ("regressions", "fixes")] == [["c1"], ["c2"]]
    assert {row["metric"]: row["delta"] for row in reply["deltas"]} == {"pass_rate": 0, "cost_usd": 1}
    assert runs.daemon.get("/show")["requested_at"] == shown


def test_history_says_when_a_case_broke(agent, runs):
    write_history(runs, a="PPPPPPPP", b="PPP-FFFF", c="PPPPPPPF")
    (case,) = agent.call("history", suite=runs.name, key="b")["cases"]
    assert (case["state"], case["since"], case["outcomes"]) == ("broken", "run-4", "PPP-FFFF")
    assert case["between"] == [runs.run(name)["id"] for name in ("run-2", "run-4")]
    assert agent.call("compare", candidate=f"{runs.name}/run-7")["regressions"][0]["past"] == "steady for 7 runs"


def test_a_first_run_and_a_blocked_one(agent, runs):
    both = write(runs, verdicts("PF"), "")
    first = agent.call("compare", candidate=both["baseline"])
    assert (first["status"], first["failing"][0]["key"]) == ("baseline_created", "c1")
    blocked = agent.call("compare", **both)
    assert (blocked["status"], "no items" in blocked["note"]) == ("blocked", True)


def test_a_large_comparison_fits_and_says_how_to_get_the_rest(agent, runs):
    def run(letter, score):
        scores = {f"accuracy_{number}": score for number in range(150)}
        return verdicts(letter * 40, input="Why? " * 500, output=letter * 5000, reason="So. " * 500, scores=scores)

    both = write(runs, *([item | {"n": n} for n, item in enumerate(each)] for each in (run("P", 1), run("F", 0.5))))
    reply = agent.call("compare", **both)
    assert f"{40 - len(reply['regressions'])} more regressed: list_pairs" in reply["more"]
    metrics = [row["metric"] for row in reply["deltas"]]
    while "metrics_offset" in reply["more"]:
        assert f"metrics_offset={len(metrics)}" in reply["more"]
        reply = agent.call("compare", **both, metrics_offset=len(metrics))
        metrics += [row["metric"] for row in reply["deltas"]]
    assert metrics == list(runs.between("run-41", "run-42").deltas())
    keys = []
    while len(keys) < 40:
        page = agent.call("list_pairs", **both, status=["regressed"], limit=100, offset=len(keys))
        keys += [pair["key"] for pair in page["pairs"]]
        assert page.get("more", "offset=40.").endswith(f"offset={len(keys)}.")
    assert keys == [f"c{number}" for number in range(40)]


def test_pairs_are_filtered_and_sorted(agent, runs):
    def run(*scores):
        return [{"id": f"c{n}", "topic": "xy"[n % 2], "score": score} for n, score in enumerate(scores)]

    both = write(runs, run(0.5, 0.5, 0.5), run(0.4, 0.1, 0.2, 0.9))
    pairs = agent.call("list_pairs", **both, where=["topic=x"], sort="delta:score")["pairs"]
    assert [(pair["key"], pair["changes"]) for pair in pairs] == [
        ("c2", {"score": [0.5, 0.2]}),
        ("c0", {"score": [0.5, 0.4]}),
    ]
    assert agent.call("list_pairs", **both, status=["added"])["pairs"][0]["item"]["score"] == 0.9


def test_a_long_value_is_read_whole_in_windows(agent, runs):
    output = '"Quoted"\n\x01é' * 4000
    both = write(
        runs, verdicts("PF", output="short") * 2, verdicts("FF", output="short") + verdicts("FF", output=output)
    )
    case = agent.call("get_case", key="c0", trial=1, **both)
    assert "Values were cut" in case["more"]
    assert "trials 0 to 1" in case["more"]
    text = ""
    while len(text) < len(output):
        text += agent.call("get_case", key="c0", trial=1, field="candidate.output", offset=len(text), **both)["text"]
    assert text == output
    assert "candidate.output" in agent.error("get_case", key="c0", field="candidate.ouput", **both)
    assert "from 0 to 1" in agent.error("get_case", key="c0", trial=2, **both)


def test_a_conversation_comes_as_its_divergence_on_a_failing_trial(agent, runs):
    before, after = ([refund_item(trial=n, amount=a) for n, a in enumerate(run)] for run in ([50, 50], [50, 500]))
    both = write(runs, before, after)
    case = agent.call("get_case", key="lamp", **both)
    assert "step 52: both call refund, with amount 50 → 500" in case["conversation"]["reading"]
    assert (case["candidate"]["passed"], len(json.dumps(case)) < 3000) == (False, True)
    rest = agent.call("get_case", key="lamp", step=52, **both)
    assert rest["steps"][1].startswith("✕ 52 candidate call: refund(amount=500, ")
    assert "step=21" in agent.call("get_case", key="lamp", step=1, **both)["more"]
    assert "are the same" in agent.call("get_case", key="lamp", trial=0, **both)["conversation"]["reading"]


def test_a_matrix_names_only_clear_leaders(agent, runs):
    for name, spelled, cost in (("large", "P" * 30, 4), ("large-2", "P" * 30, 4), ("small", "PFF" * 10, 1)):
        runs.write(f"{name}.ndjson", verdicts(spelled, model=name.removesuffix("-2"), cost_usd=cost))
    reply = agent.call("matrix", folder=runs.name)
    large, small = reply["groups"]
    assert (large["name"], len(large["runs"]), large["metrics"]["pass_rate"]["mean"]) == ("large", 2, 1)
    assert (small["metrics"]["pass_rate"], small["cost_per_case"]) == (0.33333, 1)
    assert (reply["metrics"]["pass_rate"]["clearly_best"], reply["pareto"]) == (["large"], ["small", "large"])
    assert "pass_rate" in agent.error("matrix", folder=runs.name, metrics=["pass_rat"])


def test_a_large_matrix_fits_and_says_how_to_get_the_rest(agent, runs):
    for number in range(30):
        scores = {f"accuracy_{each}_{'x' * 40}": number / 30 for each in range(20)}
        runs.write(f"r{number}.ndjson", verdicts("PF", model=f"model-{number}", scores=scores))
    reply = agent.call("matrix", folder=runs.name)
    names = [group["name"] for group in reply["groups"]]
    assert f"offset={len(names)}" in reply["more"]
    while len(names) < 30:
        names += [group["name"] for group in agent.call("matrix", folder=runs.name, offset=len(names))["groups"]]
    assert sorted(names) == sorted(f"model-{number}" for number in range(30))
    other = reply["other_metrics"][0]
    assert list(agent.call("matrix", folder=runs.name, metrics=[other])["groups"][0]["metrics"]) == [other]


def test_show_changes_what_the_viewer_shows(agent, runs):
    both = write(runs, verdicts("PP"), verdicts("PF"))
    assert agent.call("show", text=both["candidate"])["compare_url"] == runs.daemon.get("/show")["url"]
    assert agent.call("show", text=both["baseline"])["run"]["id"] == runs.daemon.get("/show")["run"]["id"]


def test_a_note_is_shown_with_its_case(agent, runs):
    both = write(runs, verdicts("PP"), verdicts("PF"))
    about = {"run": both["candidate"], "key": "c1", "author": "an agent"}
    agent.call("add_note", **about, text="The judge is too strict.")
    agent.call("add_note", **about, score=0, metric="tone")
    newest, oldest = agent.call("get_case", key="c1", **both)["notes"]
    assert (newest["score"], newest["metric"], oldest["text"]) == (0, "tone", "The judge is too strict.")
    assert "neither text nor a score" in agent.error("add_note", **about)


def test_mistakes_come_back_as_advice(agent, runs):
    both = write(runs, verdicts("PP"), verdicts("PF"))
    assert "status" in agent.error("list_pairs", **both, stats=["regressed"]).partition("stats")[2]
    assert "passed" in agent.error("compare", **both, where=["pased=true"])
    assert "run-42" in agent.error("compare", candidate=f"{runs.name}/run-420").partition("closest")[2]


def test_with_no_daemon_a_tool_says_how_to_start_one():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with connected(create_server(client.Client(f"127.0.0.1:{held.getsockname()[1]}"))) as agent:
            assert "rundelta serve DIR" in agent.error("list_runs")


def test_without_the_extra_it_says_how_to_get_it(shared_daemon, monkeypatch):
    monkeypatch.setattr("rundelta.cli.commands.clients.find_spec", lambda name: None)
    done = rundelta("mcp", "--url", shared_daemon.url)
    assert (done.status, "rundelta[mcp]" in done.err) == (2, True)
