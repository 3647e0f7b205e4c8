"""Under a launcher every rank runs the whole script, and only the first is heard."""

import atexit
import sys
from collections.abc import Iterable
from types import TracebackType
from typing import Any, TextIO

import _mote
from mote._errors import Error


class _Unheard:
    """Drops what is written, unless the script uses mpi4py, and so knows that it is one of several."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(text) if "mpi4py" in sys.modules else len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def take_seat() -> None:
    # mpi4py ends MPI later than this, and would wait for ever for ranks that still wait for this one.
    atexit.register(_mote.leave_ranks)
    if _mote.is_first_rank():
        return
    show = sys.excepthook

    def show_own(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        # All ranks raise Mote's errors.
        if not isinstance(error, Error):
            show(kind, error, trace)

    sys.excepthook = show_own
    sys.stdout = _Unheard(sys.stdout)
