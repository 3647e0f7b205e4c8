"""A program's names as attributes."""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, NoReturn


class Variable:
    """A member that can be assigned to."""

    __slots__ = ()

    def _get(self) -> object:
        return self

    def _set(self, value: Any) -> None:
        raise NotImplementedError


class Computed(Variable):
    """A member that is worked out at each use. Unlike a property, it gives way to a program's own name."""

    def __init__(self, label: str, compute: Callable[[], object]) -> None:
        self._label, self._compute = label, compute

    def _get(self) -> object:
        return self._compute()

    def _set(self, value: Any) -> None:
        raise AttributeError(f"{self._label} cannot be assigned to")


class Namespace:
    """Its members are attributes and items. Only an item reaches one that a method's name hides."""

    _label: str
    _members: Mapping[str, object]

    def _initialize(self, label: str, members: Mapping[str, object], **private: object) -> None:
        vars(self).update(private, _label=label, _members=members)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"{self._label} is indexed by a name; index one of its fields with {name!r}")
        if name not in self._members:
            raise KeyError(self._missing(name))
        return self.__getattr__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._members:
            raise KeyError(self._missing(name))
        self.__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        member = self._members.get(name)
        if member is None:
            raise AttributeError(self._missing(name))
        return member._get() if isinstance(member, Variable) else member

    def __setattr__(self, name: str, value: Any) -> None:
        member = self._members.get(name)
        if isinstance(member, Variable):
            member._set(value)
        elif member is None and not hasattr(type(self), name):
            raise AttributeError(self._missing(name))
        else:
            raise AttributeError(f"`{name}` of {self._label} cannot be assigned to; a field or a `var` can")

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def __dir__(self) -> list[str]:
        return [*dir(type(self)), *self._members]

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self._label} cannot be copied or sent to another process; "
            "load the program again, and pass its state as arrays or a checkpoint"
        )

    def _own_names(self) -> list[str]:
        return [name for name, member in self._members.items() if not isinstance(member, Computed)]

    def _missing(self, name: str) -> str:
        close = difflib.get_close_matches(str(name), list(self._members), n=1)
        hint = (
            f"did you mean `{close[0]}`?" if close else f"it has {', '.join(self._own_names()) or 'nothing'}"
        )
        return f"{self._label} has no `{name}`; {hint}"
