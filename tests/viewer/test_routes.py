import re
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest

from support.viewer import answers, link_to, link_to_names

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture
def compared(runs):
    return runs.compare(answers(10), [*answers(9, wrong=[4]), {"id": "c9", "error": "Timed out."}])


def led_to(daemon, url):
    reply = daemon.http.get(url, headers=BROWSER)
    assert reply.status_code == 307
    assert not reply.headers["location"].startswith(("/", "http")), "It would not hold below a proxy's prefix."
    target = urlsplit(urljoin(str(reply.url), reply.headers["location"]))
    return target.path, parse_qs(target.query)


def test_a_browser_gets_the_viewer_and_a_program_the_json(compared, shared_daemon):
    url = link_to(compared, tab="items", page=2)
    reply = shared_daemon.http.get(url, headers=BROWSER)
    assert reply.headers["content-type"].startswith("text/html")
    assert reply.headers["vary"] == "Accept"
    policy = reply.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy
    assert shared_daemon.get(url)["counts"]["regressed"] == 1


@pytest.mark.parametrize("path", ["/", "/opik/team/projects/p/experiments/s/compare/?experiments=a"])
def test_every_file_that_the_page_names_is_served(shared_daemon, path):
    page = shared_daemon.http.get(path, headers=BROWSER)
    links = re.findall(r'(?:href|src)="([^"]+)"', page.text)
    assert len(links) > 20
    for link in links:
        reply = shared_daemon.http.get(urljoin(str(page.url), link))
        assert reply.status_code == 200, link
        assert reply.headers["content-type"].startswith(("text/javascript", "text/css", "image/svg+xml"))
    assert shared_daemon.http.get(reply.url, headers={"If-None-Match": reply.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("name", ["nothing.js", "..%2Fpages.py"])
def test_no_other_file_is(shared_daemon, name):
    assert shared_daemon.http.get(f"/viewer/shared/{name}").json()["code"] == "file_not_found"


def test_links_in_replies_lead_a_browser_to_the_viewer(compared, shared_daemon):
    summary = compared.get(key="input")
    assert led_to(shared_daemon, summary["candidate"]["url"]) == ("/", {"run": [summary["candidate"]["id"]]})
    path, state = led_to(shared_daemon, summary["regressions"][0]["trace_url"])
    assert (path, state["row"], state["key"]) == ("/default/experiments/-/compare", ["Question 4?"], ["input"])
    assert led_to(shared_daemon, link_to_names(shared_daemon, "a", "b", "c")) == ("/matrix/report", {"runs": ["a,b,c"]})


def test_values_are_those_of_cases_scored_on_both_sides(compared):
    found = compared.get("/values", metric="score")
    assert (found["total"], len(found["values"])) == (9, 9)
    assert found["values"][4] == {"key": "c4", "status": "regressed", "baseline": 0.9, "candidate": 0.1}
    assert compared.get("/values", metric="score", where="id=c4")["total"] == 1
    assert compared.refusal("/values", metric="scor")["code"] == "unknown_metric"


def test_a_sample_of_values_is_fair_to_cases_that_alternate(runs):
    compared = runs.compare(answers(400), answers(400, wrong=range(1, 400, 2)))
    sample = compared.get("/values", metric="score", sample=100)
    assert (sample["total"], len({value["key"] for value in sample["values"]})) == (400, 100)
    assert 30 < sum(value["status"] == "regressed" for value in sample["values"]) < 70
    assert compared.get("/values", metric="score", sample=100) == sample


def test_a_snapshot_holds_every_pair_uncut_and_no_address(runs):
    long = "long " * 5000
    compared = runs.compare(answers(3, note=long), answers(4, wrong=[1], note=long))
    snapshot = compared.get("/snapshot")
    assert {pair["key"]: pair["status"] for pair in snapshot["pairs"]} == compared.statuses()
    assert (snapshot["total"], snapshot["ignored"]) == (4, ["latency_ms"])
    assert snapshot["summary"]["deltas"] == compared.get()["deltas"]
    regressed = snapshot["pairs"][1]
    assert regressed["candidate"]["note"] == long
    assert regressed["values"][snapshot["metrics"].index("score")] == [0.9, 0.1]
    assert urlsplit(runs.daemon.url).netloc not in str(snapshot)
    assert str(runs.daemon.folder) not in str(snapshot)
    narrowed = compared.get("/snapshot", where="id=c1")
    assert (narrowed["settings"], narrowed["total"], len(narrowed["pairs"])) == ({"where": ["id=c1"]}, 1, 1)


def test_a_snapshot_too_large_keeps_the_regressions(runs):
    filler = "x" * 500_000
    compared = runs.compare(answers(20, note=filler), answers(20, wrong=[19], note=filler))
    snapshot = compared.get("/snapshot")
    assert 1 < len(snapshot["pairs"]) < snapshot["total"] == 20
    assert snapshot["pairs"][-1]["key"] == "c19"


def test_a_snapshot_of_a_blocked_comparison_says_why(runs):
    runs.view("run-42", key="absent")
    snapshot = runs.compare(answers(3), answers(3)).get("/snapshot")
    assert (snapshot["summary"]["status"], snapshot["pairs"]) == ("blocked", [])
    assert "absent" in snapshot["summary"]["blocker"]["detail"]
