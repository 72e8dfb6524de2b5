import gc
from itertools import count

import pytest

from rundelta.cli.tuning import collect_seldom, tune_malloc, tune_numpy
from support.daemon import Daemon, Runs

_folder_numbers = count()


def pytest_configure():
    """Much of the product runs in this process, so it is tuned as the command's is."""
    collect_seldom()
    tune_malloc()
    tune_numpy()


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    """With `settle` at 0, a file that a test rewrites with more items leaves no case pending."""
    scratch = tmp_path_factory.mktemp("shared")
    with Daemon(scratch / "runs", scratch / "state", settle=0) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log(), daemon.log()


@pytest.fixture
def runs(shared_daemon):
    """Each test's files are from another day. Afterwards they lie beside the daemon's folder."""
    number = next(_folder_numbers)
    own = Runs(shared_daemon, f"suite-{number}", began=1_600_000_000 - 86_400 * number)
    yield own
    own.put_away(shared_daemon.folder.parent)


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
