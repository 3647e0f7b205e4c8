import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
pytest.register_assert_rewrite("harness", "hosts")

from harness import Mote  # noqa: E402


@pytest.fixture
def mote(tmp_path, tmp_path_factory):
    return Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", [])
