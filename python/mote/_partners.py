"""The `.grad` and `.tangent` of a field or a `var`."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from mote._namespace import Variable

_KERNEL_MAKERS = {"grad": "gradient", "tangent": "tangent"}


def is_partner(name: str, siblings: Container[str]) -> bool:
    """`a.grad` may also be the `var grad` of an import `a`."""
    base, _, kind = name.rpartition(".")
    return kind in _KERNEL_MAKERS and base in siblings


def partner_names(name: str, siblings: Container[str]) -> dict[str, str]:
    """Those that exist, by "grad" or "tangent"."""
    return {kind: f"{name}.{kind}" for kind in _KERNEL_MAKERS if f"{name}.{kind}" in siblings}


class Partners(NamedTuple):
    """`name` is None unless the program could give this any."""

    name: str | None
    by_kind: Mapping[str, Variable]

    def find(self, kind: str) -> Variable:
        if kind in self.by_kind:
            return self.by_kind[kind]
        if self.name is None:
            raise AttributeError(f"this has no `.{kind}`; only a whole float field or `var` can have one")
        raise AttributeError(
            f"`{self.name}` has no `.{kind}`; list it under `wrt` or `of` in the program, as in "
            f"`kernel d = {_KERNEL_MAKERS[kind]}(loss, wrt = [{self.name}])`"
        )


NO_PARTNERS = Partners(None, {})


class _Partner:
    def __set_name__(self, owner: type, kind: str) -> None:
        self._kind = kind

    def __get__(self, holder: "HasPartners | None", owner: type | None = None) -> Any:
        return self if holder is None else holder._partners.find(self._kind)._get()

    def __set__(self, holder: "HasPartners", value: Any) -> None:
        holder._partners.find(self._kind)._set(value)


class HasPartners:
    """`grad` and `tangent` read and write the simulation as it is now."""

    __slots__ = ()
    _partners = NO_PARTNERS
    grad = _Partner()
    tangent = _Partner()
