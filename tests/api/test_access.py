import time

import httpx
import pytest
from playwright.sync_api import expect

from rundelta.api import sessions
from rundelta.api.routes import ROUTES
from support.browser import browser  # noqa: F401
from support.daemon import Daemon
from support.files import verdicts, write_run

TOKEN = "c0ffee-0123456789abcdef0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
DASHBOARD = "https://grafana.example.com"
PUBLIC = "https://evals.example.com"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("guarded")
    write_run(scratch / "runs/run-1.ndjson", verdicts("PF"))
    settings = {"public_url": f"{PUBLIC}/", "allowed_hosts": "Box.internal, other", "cors_origins": f"{DASHBOARD}:443/"}
    with Daemon(scratch / "runs", scratch / "state", token=TOKEN, **settings) as daemon:
        yield daemon
    assert TOKEN not in daemon.log()
    assert "Traceback" not in daemon.log()


def ask(daemon, method, path, headers=None, **more):
    """With no cookie left from another request."""
    daemon.http.cookies.clear()
    return daemon.http.request(method, path, headers=headers, **more)


def code_of(reply):
    assert reply.headers["content-type"] == "application/problem+json"
    return reply.status_code, reply.json()["code"]


def test_every_route_needs_the_token(guarded):
    for method, path in [*((route.method, route.path) for route in ROUTES), ("GET", "/nowhere"), ("OPTIONS", "/runs")]:
        reply = ask(guarded, method, path.replace("{", "").replace("}", ""))
        assert code_of(reply) == (401, "unauthorized"), path
        assert reply.headers["www-authenticate"].startswith("Bearer")


@pytest.mark.parametrize("given", [f"Bearer {TOKEN}", f"bearer  {TOKEN}", TOKEN])
def test_the_token_lets_a_client_in(guarded, given):
    assert ask(guarded, "GET", "/runs", {"Authorization": given}).json()["total"] == 1


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", f"Basic {TOKEN}", b"\xe9"])
def test_anything_else_does_not(guarded, given):
    assert code_of(ask(guarded, "GET", "/runs", {"Authorization": given})) == (401, "unauthorized")


def test_a_token_in_the_wrong_place_is_neither_taken_nor_logged(guarded):
    assert ask(guarded, "GET", f"/runs?token={TOKEN}", {"X-Forwarded-For": TOKEN}).status_code == 401
    assert ask(guarded, "GET", f"/{TOKEN}", {"Host": TOKEN}).status_code == 403
    assert TOKEN not in guarded.log()
    assert 1 <= guarded.log().count("unauthorized") <= 3


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "localhost.", "127.0.0.1:1", "[::1]:8642"])
def test_loopback_names_need_no_setting(shared_daemon, host):
    assert ask(shared_daemon, "GET", "/health", {"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["example.com", "localhost.example.com", "127.0.0.1.example.com", "localhost@a", "localhost/<b>", "0.0.0.0"]
)
@pytest.mark.parametrize("path", ["/health", "/events", "/nowhere"])
def test_another_host_name_is_refused(shared_daemon, host, path):
    assert code_of(ask(shared_daemon, "GET", path, {"Host": host})) == (403, "host_not_allowed")


def test_a_daemon_with_a_token_answers_to_addresses_and_listed_names(guarded):
    statuses = {"192.0.2.7:8642": 200, "box.internal": 200, "other:80": 200, "evals.example.com": 200, "a.example": 403}
    for host, status in statuses.items():
        assert ask(guarded, "GET", "/health", BEARER | {"Host": host}).status_code == status, host


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": ""},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_write_from_another_origin_changes_nothing(guarded, headers):
    before = ask(guarded, "GET", "/show", BEARER).json()["requested_at"]
    for method, path in [("POST", "/show"), ("PUT", "/suites/runs/baseline"), ("DELETE", "/suites/runs/baseline")]:
        reply = ask(guarded, method, path, BEARER | headers, json={"run": "run-1"})
        assert code_of(reply) == (403, "origin_not_allowed")
    assert ask(guarded, "GET", "/show", BEARER).json()["requested_at"] == before


def test_programs_our_own_pages_and_listed_origins_may_write(guarded):
    for headers in ({}, {"Origin": guarded.url}, {"Origin": PUBLIC}, {"Origin": DASHBOARD}):
        assert ask(guarded, "POST", "/show", BEARER | headers, content="show run 1").status_code == 200


def test_cors_is_off_until_origins_are_listed(shared_daemon):
    read = ask(shared_daemon, "GET", "/health", {"Origin": DASHBOARD})
    question = ask(shared_daemon, "OPTIONS", "/show", {"Origin": DASHBOARD, "Access-Control-Request-Method": "POST"})
    assert question.status_code == 403
    assert not [name for name in (*read.headers, *question.headers) if name.startswith("access-control")]


def test_a_listed_origin_may_read_replies_and_refusals(guarded):
    question = ask(guarded, "OPTIONS", "/runs", {"Origin": DASHBOARD, "Access-Control-Request-Method": "GET"})
    assert question.status_code == 204
    assert "Authorization" in question.headers["access-control-allow-headers"]
    for reply in (question, *(ask(guarded, "GET", "/runs", {"Origin": DASHBOARD} | more) for more in ({}, BEARER))):
        assert reply.headers["access-control-allow-origin"] == DASHBOARD
        assert "Origin" in reply.headers["vary"]
    other = ask(guarded, "GET", "/runs", BEARER | {"Origin": f"{DASHBOARD}.example.org"})
    assert "access-control-allow-origin" not in other.headers


def test_links_start_with_the_public_url(guarded):
    run = ask(guarded, "GET", "/runs/run-1", BEARER).json()
    assert run["url"] == f"{PUBLIC}/runs/{run['id']}"


def test_the_cookie_hides_the_token_and_cannot_renew_itself(guarded):
    cookie = ask(guarded, "POST", "/session", BEARER | {"Origin": PUBLIC}).headers["set-cookie"]
    assert TOKEN not in cookie
    assert {"httponly", "secure", "samesite=lax"} <= set(cookie.lower().split("; "))
    held = {"Cookie": f"theme=dark; {cookie.partition(';')[0]}"}
    assert ask(guarded, "GET", "/runs", held).status_code == 200
    assert "set-cookie" not in ask(guarded, "POST", "/session", held).headers


def test_an_old_or_altered_cookie_is_refused(guarded):
    past, future = int(time.time()) - 1, int(time.time()) + 600
    expired = sessions.cookie_value(TOKEN, past)
    for value in (expired, expired.replace(str(past), str(future)), sessions.cookie_value("other", future), "", "."):
        assert ask(guarded, "GET", "/runs", {"Cookie": f"{sessions.cookie_name(TOKEN)}={value}"}).status_code == 401


def test_a_browser_signs_in_and_lands_where_it_was_going(guarded, browser):  # noqa: F811
    target = httpx.URL(f"{guarded.url}/default/experiments/runs/compare", params={"experiments": "run-1"})
    with browser.new_page() as page:
        assert page.goto(f"{target}#shared-data").status == 401
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.", timeout=30_000)
        page.get_by_label("Token").fill(TOKEN)
        with page.expect_navigation() as arrival:
            page.get_by_role("button").click()
        assert (arrival.value.status, arrival.value.url) == (200, str(target))
        assert page.evaluate("performance.getEntriesByType('navigation')[0].name") == f"{target}#shared-data"
        assert page.goto(f"{guarded.url}/health").status == 200
        assert page.evaluate("document.cookie") == ""
        assert page.evaluate("fetch('/show', {method: 'POST', body: 'run 1'}).then((reply) => reply.status)") == 200
        assert page.evaluate("new Promise((done) => { new EventSource('/events').onopen = () => done(true); })")
