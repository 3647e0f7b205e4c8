"""Keeps a compiled program safe among threads, across a fork, and while Python exits."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import _mote
from mote._errors import Source

_P = ParamSpec("_P")
_T = TypeVar("_T")

# LLVM's tables of targets belong to the whole process.
_compiling = threading.RLock()
_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


class Session:
    """What the parts of one simulation share. Hold `lock` to make several steps one."""

    def __init__(self, source: Source, compile_program: Callable[[], _mote.Program]) -> None:
        self.lock = threading.RLock()
        self._source = source
        with _compiling:
            self.program = self.run(compile_program)
            _sessions.add(self)

    def run(self, function: Callable[_P, _T], /, *arguments: _P.args, **keywords: _P.kwargs) -> _T:
        with self.lock:
            try:
                return function(*arguments, **keywords)
            except _mote.Failure as failure:
                raise self._source.explain(failure) from None


def _renew_locks() -> None:
    """The threads that held them do not exist in a forked process."""
    for session in _sessions:
        session.lock = threading.RLock()
    _compiling.release()


def _stop_daemon_threads() -> None:
    """Python is about to kill them, which is safe only outside native code. The locks then keep them out."""
    _compiling.acquire()
    for session in list(_sessions):
        session.program.set_exiting(True)
        session.lock.acquire()
        session.program.set_exiting(False)


os.register_at_fork(
    before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_renew_locks
)
atexit.register(_stop_daemon_threads)
