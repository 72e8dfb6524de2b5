"""Opens the viewer's pages, and finds their parts."""

import json
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

from support.daemon import PATIENCE


def answers(count, wrong=(), reworded=(), **more):
    """Cases c0, c1 and so on. `latency_ms` is the case's number plus the count of wrong ones, so runs differ in it."""
    return [
        {
            "id": f"c{n}",
            "input": f"Question {n}?",
            "output": f"The answer is {'surely ' if n in reworded else ''}{-n if n in wrong else n} metres.",
            "passed": n not in wrong,
            "score": 0.1 if n in wrong else 0.9,
            "reason": f"Wrong sign in {n}." if n in wrong else "Right.",
            "latency_ms": 100 + n + len(wrong),
            **more,
        }
        for n in range(count)
    ]


def link_to(compared, **state):
    return compared.get()["compare_url"] + (f"&{urlencode(state, doseq=True)}" if state else "")


def link_to_names(daemon, *names):
    return f"{daemon.url}/default/experiments/any/compare?{urlencode({'experiments': json.dumps(names)})}"


def state_of(page):
    # Unlike `page.url`, this is never behind the page.
    return {name: values[-1] for name, values in parse_qs(urlsplit(page.evaluate("location.href")).query).items()}


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def listed_keys(page):
    return page.locator(".pair [data-row]")


def changed_keys(page):
    return page.locator(".diff article a")


def field_chip(page, name):
    return page.get_by_role("group", name="Filter by field").get_by_role("button", name=name)


@contextmanager
def holding(page, pattern):
    """Replies reach the page only after the block. It gives a function that waits until the daemon has given one."""
    held, is_over = [], False

    def hold(route):
        held.append((route, route.fetch()))
        if is_over:
            release()

    def release():
        while held:
            route, response = held.pop(0)
            route.fulfill(response=response)

    def wait():
        deadline = time.monotonic() + PATIENCE
        while not held:
            assert time.monotonic() < deadline, f"Nothing asked for {pattern}."
            page.wait_for_timeout(10)

    page.route(pattern, lambda route: route.continue_() if is_over else hold(route))
    yield wait
    wait()
    is_over = True
    release()
