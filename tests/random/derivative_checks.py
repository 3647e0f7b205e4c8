"""Compares a model's `tangent` with the interpreter's dual numbers, and its `gradient` with those."""

import dataclasses
import itertools
import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from comparison import Case, Flags, Status, output_mismatch, run_mote
from differentiable import Model, generate_model
from drivers import Entries, Printout, drive
from shrink import is_same_kind, shrink
from world import MODULE

# As a share of the largest derivative, or of the sum of the sizes of a product's terms.
TOLERANCES = {"f32": 1e-5, "f64": 1e-11}
# Derivatives can grow with every trip of a loop, and a huge one would hide the errors of all others.
LARGEST_DERIVATIVE = 1e9
NEEDLESS_INPUT = re.compile(r"error: (?:no output depends on|the kernel sets) `([\w.]+)`")
TOO_LITTLE_MEMORY = re.compile(r"this gradient needs at least (\d+)")


class Mismatch(Exception):
    """Its text starts with the kind of mismatch, and a colon."""


@dataclass
class DerivativeCase:
    """The programs of the two modes lie beside `path`."""

    path: Path
    model: Model
    # The forward program in the interpreter.
    expected: Case
    modes: tuple[str, ...] = ("forward", "reverse", "memory")
    # How many earlier models of this seed had no verdict.
    undecided: int = 0
    # Inputs that the compiler calls needless. The interpreter keeps them, which tests that claim.
    refused: frozenset[str] = frozenset()

    @staticmethod
    def interpret(path: Path, model: Model) -> "DerivativeCase":
        path.write_text(drive(model, is_reverse=False))
        expected = Case.interpret(path)
        if not all(
            abs(value) < LARGEST_DERIVATIVE for value in Printout.read(expected.output).found.values()
        ):
            expected = dataclasses.replace(expected, status=Status.NO_VERDICT)
        return DerivativeCase(path, model, expected)

    @staticmethod
    def of_seed(seed: int, folder: Path, size: int) -> "DerivativeCase":
        shutil.copy(MODULE, folder)
        for attempt in itertools.count():
            model = generate_model(seed, attempt, size)
            case = DerivativeCase.interpret(folder / f"seed{seed}.mote", model)
            if model.wrt and not case.expected.needs_another_attempt():
                break
        # Finding the least memory takes two or three more compilations.
        modes = case.modes if seed % 4 == 0 else case.modes[:2]
        return dataclasses.replace(case, modes=modes, undecided=attempt)

    def has_verdict(self) -> bool:
        return self.expected.status == Status.FINISHED

    def changes_derivatives(self) -> bool:
        """Whether some field ends with a derivative that is neither zero nor just its seed."""
        printout = Printout.read(self.expected.output)
        fields = (key for key in printout.found if "result" not in key)
        return any(printout.found[key] not in (0, printout.given.get(key)) for key in fields)

    def traits(self) -> dict[str, bool]:
        """What a campaign counts."""
        return {
            "have a derivative that is not zero": any(Printout.read(self.expected.output).found.values()),
            "give a field a derivative other than its seed": self.changes_derivatives(),
            "were tried with the least memory too": "memory" in self.modes,
            "replace a seed's first program, which had no verdict": self.undecided > 0,
            "have an input that was refused as needless": bool(self.refused),
        }

    def mismatch(self, flags: Flags, ranks: int = 1) -> str | None:
        """Starts with the mode that differs."""
        if not self.has_verdict():
            return f"interpreter: status {self.expected.status}\n{self.expected.error}"
        expected, mode = Printout.read(self.expected.output), "forward"
        try:
            if mode in self.modes:
                self.check_forward(expected, self.run(False, flags, ranks))
            if (mode := "reverse") in self.modes:
                gradient = self.run(True, flags, ranks)
                self.check_reverse(expected, gradient)
                if (mode := "memory") in self.modes:
                    self.check_small_memory(expected, gradient, flags, ranks)
        except Mismatch as mismatch:
            return f"{mode} {mismatch}"
        return None

    def run(self, is_reverse: bool, flags: Flags, ranks: int) -> Printout:
        wrt = tuple(quantity for quantity in self.model.wrt if quantity.name() not in self.refused)
        path = self.path.with_suffix(".reverse.mote" if is_reverse else ".forward.mote")
        path.write_text(drive(dataclasses.replace(self.model, wrt=wrt), is_reverse))
        result = run_mote(path, flags, ranks)
        if isinstance(result, str):
            raise Mismatch(result)
        if (needless := NEEDLESS_INPUT.search(result.stderr)) and len(wrt) > 1:
            self.refused |= {needless[1]}
            return self.run(is_reverse, flags, ranks)
        if result.returncode != 0:
            words = re.sub(r"`.*?`|[^a-z ]", "", result.stderr.partition("error:")[2].partition("\n")[0])
            raise Mismatch(f"error ({' '.join(words.split()[:6])}): {result.stderr[:1000]}")
        return Printout.read(result.stdout)

    def check_forward(self, expected: Printout, printed: Printout) -> None:
        require_same_lines(expected, printed)
        allowed = TOLERANCES[self.model.real] * max([1, *map(abs, expected.found.values())])
        for key in expected.found | printed.found:
            right, value = expected.found.get(key, 0), printed.found.get(key, 0)
            if not abs(value - right) <= allowed:
                raise Mismatch(f"derivative: {key} should be {right}, and is {value}")

    def check_reverse(self, forward: Printout, reverse: Printout) -> None:
        require_same_lines(forward, reverse)
        there, back = products(forward.found, reverse.given), products(forward.given, reverse.found)
        # A seed that has only passed through would loosen the test.
        keys = [key for key in there | back if there.get(key, 0) != back.get(key, 0)]
        left, right = ([terms.get(key, 0) for key in keys] for terms in (there, back))
        allowed = TOLERANCES[self.model.real] * max(1, sum(map(abs, left + right)))
        if not math.isfinite(allowed + sum(right)) or abs(math.fsum(left) - math.fsum(right)) > allowed:
            raise Mismatch(f"derivative: <Jv, w> is {sum(left)}, and <v, J^T w> is {sum(right)}")

    def check_small_memory(self, forward: Printout, ample: Printout, flags: Flags, ranks: int) -> None:
        """Gives the gradient as little as it asks for. The second lap may ask for more."""
        memory = 1
        while True:
            try:
                tight = self.run(True, (*flags, "-D", f"memory={memory}"), ranks)
                break
            except Mismatch as mismatch:
                asked = TOO_LITTLE_MEMORY.search(str(mismatch))
                if not asked or int(asked[1]) <= memory:
                    raise
                memory = int(asked[1])
        self.check_reverse(forward, tight)
        if "--target" not in flags and tight != ample:
            raise Mismatch(f"bits: they differ with -D memory={memory}")

    def shrink(self, flags: Flags, mismatch: str) -> Path:
        """Writes the small programs beside this case's. It keeps the kind of mismatch."""
        path, mode = self.path.with_suffix(".small.mote"), mismatch.split()[0]
        modes = ("reverse", mode) if mode == "memory" else (mode,)

        def still_fails(model: Model) -> bool:
            case = dataclasses.replace(DerivativeCase.interpret(path, model), modes=modes)
            return case.has_verdict() and is_same_kind(case.mismatch(flags), mismatch)

        model = self.model
        for quantity in self.model.wrt:
            fewer = dataclasses.replace(model, wrt=tuple(q for q in model.wrt if q != quantity))
            model = fewer if still_fails(fewer) else model
        for quantity in self.model.of:
            fewer = dataclasses.replace(model, of=tuple(q for q in model.of if q != quantity))
            model = fewer if still_fails(fewer) else model
        source = shrink(model.source, lambda text: still_fails(dataclasses.replace(model, source=text)))
        still_fails(dataclasses.replace(model, source=source))
        return path


def require_same_lines(expected: Printout, printed: Printout) -> None:
    if difference := output_mismatch(expected.other_lines, printed.other_lines):
        raise Mismatch(difference)


def products(first: Entries, second: Entries) -> Entries:
    return {key: first.get(key, 0) * second.get(key, 0) for key in first | second}
