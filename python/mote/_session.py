"""Keeps a compiled program safe among threads, across a fork, and while Python exits."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
        # A copy of the simulation's state, until that changes.
        self._saved: _mote.SavedState | None = None
        # Whether the program holds what a borrower has left, so that only the copy is the state.
        self._is_lent = False
        with _compiling:
            self.program = self.run(compile_program)
            _sessions.add(self)

    def run(self, function: Callable[_P, _T], /, *arguments: _P.args, **keywords: _P.kwargs) -> _T:
        with self.lock:
            try:
                if self._saved is not None:
                    self._take_back(self._saved)
                    self._saved = None
                return function(*arguments, **keywords)
            except _mote.Failure as failure:
                raise self._source.explain(failure) from None

    def look(self, function: Callable[_P, _T], /, *arguments: _P.args, **keywords: _P.kwargs) -> _T:
        """Like `run`, for what leaves the state as it is."""
        with self.lock:
            saved = self._saved
            result = self.run(function, *arguments, **keywords)
            self._saved = saved
            return result

    def save_state(self) -> _mote.SavedState:
        """Gives the same object until the state changes."""
        with self.lock:
            if self._saved is None:
                self._saved = self.run(self.program.save_state)
            return self._saved

    @contextmanager
    def borrow(self, state: _mote.SavedState) -> Iterator[None]:
        """Lends the program, in a saved state. Its own comes back only once something asks for that."""
        with self.lock:
            own = self.save_state()
            is_ready = state is own and not self._is_lent
            try:
                self._saved, self._is_lent = None, False
                if not is_ready:
                    self.run(self.program.restore_state, state)
                yield
            finally:
                self._saved, self._is_lent = own, True

    def _take_back(self, own: _mote.SavedState) -> None:
        if self._is_lent:
            self.program.restore_state(own)
            self._is_lent = False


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
