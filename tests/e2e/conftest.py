import pytest

pytest.register_assert_rewrite("harness")

from harness import Mote  # noqa: E402


@pytest.fixture(params=[[], ["--disable", "all"]], ids=["optimized", "plain"])
def mote(request, tmp_path, tmp_path_factory):
    """Every test runs once with all optimizations and once with none."""
    return Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", request.param)
