"""These tests run in the virtual environment that `install` makes."""

import subprocess
import sys
import textwrap

import pytest

TIMEOUT_SECONDS = 120


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOTE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def run():
    """Runs a command to its end, and checks its exit status."""

    def run(*command, status=0):
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def script(run):
    """Runs Python code in a process of its own."""
    return lambda code, **options: run(sys.executable, "-c", textwrap.dedent(code), **options)
