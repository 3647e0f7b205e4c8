"""Loops whose iterations each have a part of a grid to themselves, and some that only seem to."""

from collections.abc import Callable

from scope import Scope
from statements import Lines
from stencils import Stencils
from world import ROW_COUNT, ROW_LENGTH

# The interpreter is given such a loop without its `parallel`, so it owes nothing to the front end's proof.
IN_ORDER = "parallel for row"


class Regions(Stencils):
    def private_rows(self, scope: Scope) -> Lines:
        """Reads and writes anywhere in a row, which must act at once and in order."""
        row = self.name("row")
        cell = self.rng.choice(
            [
                f"rows[{row}, {{}}]",
                f"rows[{ROW_COUNT - 1} - {row}, {{}}]",
                f"rows[({row} + salt % 7) % {ROW_COUNT}, {{}}]",
                f"flat[{ROW_LENGTH} * {row} + ({{}})]",
                f"flat[{ROW_COUNT} * ({{}}) + {row}]",
            ]
        )
        count = self.rng.choice((1, 5, 17, ROW_COUNT))
        # The other forms keep their iterations apart only if the range is known.
        is_open = cell.startswith(("rows[row", f"rows[{ROW_COUNT - 1}", f"flat[{ROW_LENGTH}"))
        end = f"{count} - (salt & 1)" if is_open and self.chance(0.5) else str(count)
        body = [line for _ in range(self.rng.randint(1, 3)) for line in self.along_row(row, cell)]
        return [f"parallel for {row} in 0..{end} {{", *body, "}"]

    def along_row(self, row: str, cell: str) -> Lines:
        j, last = self.name("j"), ROW_LENGTH - 1
        visited = [f"1..{last}"] * 2
        if cell.startswith("rows"):
            visited += [f"{last - 1}..0 by -1", f"1..{row} % {last}"]
        columns = [j, j, f"{j} - 1", f"{j} + 1", "0", f"{last} - {j}", f"({j} * {row}) % {ROW_LENGTH}"]

        def place() -> str:
            return cell.format(self.rng.choice(columns)) + self.rng.choice((".n", ".n", ".w[0]", ".w[1]"))

        lines: Lines = []
        for _ in range(self.rng.randint(1, 3)):
            line = self.row_update(place, j, row)
            lines.append(f"if {place()} % 3 != 1 {{ {line} }}" if self.chance(0.25) else line)
        return [f"for {j} in {self.rng.choice(visited)} {{", *lines, "}"]

    def row_update(self, place: Callable[[], str], *counters: str) -> str:
        action = self.rng.choice(("=", "=", "+=", "max=", "^="))
        return f"{place()} {action} {place()} * 3 + {self.rng.choice((place(), *counters, 'salt'))}"

    def wrapping_index(self, scope: Scope) -> Lines:
        """The first and the last iteration reach one cell, since the index wraps."""
        i, bits = self.name("i"), self.rng.choice((16, 16, 17, 24))
        index, last = self.rng.choice((f"{i} * {2**bits}", f"{i} << {bits}")), 2 ** (32 - bits)
        line = f"if {i} % {last} == 0 {{ flat[{index}].n += {i} + 1 }}"
        return [f"parallel for {i} in 0..{last + 1} + (salt & 1) {{", line, "}"]
