import pytest

from support.versions import Bench


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as opened:
        yield opened
