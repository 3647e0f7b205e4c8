"""The code that differentiates a model twice, in either mode, and the reading of what that prints."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from comparison import lines_of
from differentiable import Model, Quantity, key_of
from expressions import vector
from programs import indent
from smooth import MAY_BE_REMOVED
from statements import Lines
from world import Grid, ParticleSet

# Derivatives by their lap, quantity, element and entry. Those that are missing are zero.
Entries = dict[str, float]


def seed_of(quantity: Quantity, number: int, is_input: bool) -> str:
    """Sevenths, which round, so that a sum in another order has other bits."""
    field, owner = quantity.field, quantity.owner
    steps = [list(range(row * 4, row * 4 + field.size)) for row in range(field.rows or 1)]
    offsets = vector([str(row) for row in steps]) if field.rows else steps[0] or 0
    key = f"({key_of(owner)} * 5 + {offsets} + lap + {number * 3 + is_input * 11}) ** 2"
    seed = f"{field.type}({key} % 23 - 11) / 7"
    if isinstance(owner, ParticleSet) and is_input:
        return f"{seed} * int(not {MAY_BE_REMOVED.format('e.id')})"
    # A cell that holds zero may or may not be active.
    if isinstance(owner, Grid) and owner.layout != "dense":
        return f"{seed} * int(e.{'m' if any(f.name == 'm' for f in owner.fields) else 'n'} != 0)"
    return seed


def for_each(quantities: Sequence[Quantity], lines_for: Callable[[Quantity], Lines]) -> Lines:
    lines: Lines = []
    for owner in dict.fromkeys(quantity.owner for quantity in quantities):
        body = [line for quantity in quantities if quantity.owner is owner for line in lines_for(quantity)]
        lines += [f"for e in {owner.name} {{", *body, "}"] if owner else body
    return lines


def drive(model: Model, is_reverse: bool) -> str:
    """A whole program. A gradient's `memory` is a `param`."""
    partner = "grad" if is_reverse else "tangent"
    given, found = (model.of, model.wrt) if is_reverse else (model.wrt, model.of)

    def show(stage: str, quantity: Quantity) -> Lines:
        value, owner = f"{quantity.in_loop()}.{partner}", quantity.owner
        element = "e.index" if isinstance(owner, Grid) else key_of(owner)
        return [
            f'if any({value} != 0) {{ print("{stage}", lap, "{quantity.name()}", {element}, "=", {value}) }}'
        ]

    def give(quantity: Quantity) -> Lines:
        seed = seed_of(quantity, sum(map(ord, quantity.name())), is_input=not is_reverse)
        return [f"{quantity.in_loop()}.{partner} = {seed}", *show("given", quantity)]

    wrt, of = (vector([quantity.name() for quantity in listed]) for listed in (model.wrt, model.of))
    if is_reverse:
        lines = [
            "param memory = 1e9",
            f"kernel derived = gradient(run, wrt = {wrt}, of = {of}, memory = memory)",
        ]
        call = ["print(derived(lap, 1.5))", 'print("given", lap, "result = 1.0")']
    else:
        lines = [f"kernel derived = tangent(run, wrt = {wrt}, of = {of})"]
        call = [
            "let result, change = derived(lap, 1.5)",
            "print(result)",
            'print("found", lap, "result =", change)',
        ]
    lines += ["kernel main() {", "start()", "for lap in 0..2 {", *for_each(given, give), *call]
    lines += [*for_each(found, lambda quantity: show("found", quantity)), "dump()", "}", "}"]
    return model.source + indent(lines)


@dataclass(frozen=True)
class Printout:
    # The seeds, and the derivatives that came of them.
    given: Entries
    found: Entries
    # What the model itself prints, which is exact.
    other_lines: list[str]

    @staticmethod
    def read(output: str) -> "Printout":
        printout = Printout({}, {}, [])
        for line in lines_of(output):
            if match := re.fullmatch(r"(given|found) (.*) = (.*)", line):
                entries = printout.given if match[1] == "given" else printout.found
                for position, number in enumerate(re.findall(r"[^][, ]+", match[3])):
                    entries[f"{match[2]} entry {position}"] = float(number)
            else:
                printout.other_lines.append(line)
        return printout
