from itertools import count

import pytest

from support.daemon import Daemon, Runs

_folder_numbers = count()


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    """With `settle` at 0, a file that a test rewrites with more items leaves no case pending."""
    scratch = tmp_path_factory.mktemp("shared")
    with Daemon(scratch / "runs", scratch / "state", settle=0) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log(), daemon.log()


@pytest.fixture
def runs(shared_daemon):
    return Runs(shared_daemon, f"suite-{next(_folder_numbers)}")


@pytest.fixture
def start(tmp_path):
    """Starts daemons of the test's own, each on the same folder and state."""
    started = []

    def start_daemon(*arguments, **settings):
        started.append(Daemon(tmp_path / "runs", tmp_path / "state", *arguments, **settings))
        return started[-1]

    yield start_daemon
    for daemon in started:
        daemon.stop()
