"""The exceptions, and the places in a program that they point to."""

import linecache
import re
from collections.abc import Sequence
from typing import NamedTuple

import _mote

_DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(\d+): error: ", re.MULTILINE)
_STANDARD_MODULES = "<standard>/"


class Place(NamedTuple):
    """Lines and columns count from 1. `text` is the line, or empty if its file is not at hand."""

    file: str
    line: int
    column: int
    text: str

    def excerpt(self, severity: str, message: str) -> str:
        heading = f"{self.file}:{self.line}:{self.column}: {severity}: {message}"
        if not self.text:
            return heading
        before = self.text.encode()[: self.column - 1].decode(errors="replace")
        indent = re.sub(r"[^\t]", " ", before)
        return f"{heading}\n{self.text}\n{indent}^"


class Error(Exception):
    """A failure in Mote, such as a file that cannot be loaded or a GPU that is missing.

    `file`, `line` and `text` are those of the first of `places` outside the standard modules, or else None.
    """

    def __init__(self, message: str, places: Sequence[Place] = ()) -> None:
        super().__init__(message)
        self.places = tuple(places)
        own = next((place for place in places if not place.file.startswith(_STANDARD_MODULES)), None)
        self.file = own.file if own else None
        self.line = own.line if own else None
        self.text = own.text if own else None


class CompileError(Error):
    """The program or its params have errors. `places` has one for each."""


class RunError(Error):
    """A check failed in a kernel. `places` has the check, then the calls that lead to it."""


class Source:
    """A program's main file as it was compiled, since the file may be edited while the program runs."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))

    def explain(self, failure: _mote.Failure) -> Error:
        message, trace = failure.args
        if isinstance(failure, _mote.CompileFailure):
            found = _DIAGNOSTIC.findall(message)
            return CompileError(message.rstrip(), [self._place(f, int(y), int(x)) for f, y, x in found])
        if not isinstance(failure, _mote.RunFailure):
            return Error(message)
        places = [self._place(*place) for place in trace]
        if places:
            notes = [place.excerpt("note", "called from here") for place in places[1:]]
            message = "\n".join([places[0].excerpt("error", message), *notes])
        return RunError(message, places)

    def _place(self, file: str, line: int, column: int) -> Place:
        if file == self._name:
            return Place(file, line, column, "".join(self._lines[line - 1 : line]))
        linecache.checkcache(file)
        return Place(file, line, column, linecache.getline(file, line).rstrip("\n"))
