import dataclasses
from pathlib import Path

import pytest

from comparison import EMULATED_GPU, OPTIMIZED, Case, configuration_for
from derivative_checks import DerivativeCase
from shrink import shrink
from split import SplitCase

CASES = sorted(Path(__file__).with_name("cases").glob("*.mote"))


@pytest.mark.parametrize("seed", range(30))
def test_random_program(seed, tmp_path):
    case = Case.of_seed(seed, tmp_path)
    for flags in {OPTIMIZED, configuration_for(seed)}:
        assert case.mismatch(flags) is None, flags


@pytest.mark.parametrize("seed", range(5))
def test_random_program_on_the_emulated_gpu(seed, tmp_path):
    assert Case.of_seed(seed, tmp_path).mismatch(EMULATED_GPU) is None


@pytest.mark.parametrize("seed", range(100, 104))
def test_random_program_resumes(seed, tmp_path):
    assert Case.of_seed(seed, tmp_path).resume_mismatch() is None


@pytest.mark.parametrize("seed", range(6))
def test_random_program_on_ranks(seed, tmp_path):
    assert SplitCase.of_seed(seed, tmp_path, 2, OPTIMIZED).mismatch() is None


@pytest.mark.parametrize("seed", range(4))
def test_random_program_on_several_gpus(seed, tmp_path):
    assert Case.of_seed(seed, tmp_path, 2).mismatch(EMULATED_GPU, ranks=3) is None


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    case = Case.interpret(path)
    for flags in (OPTIMIZED, ("--lanes", "4"), ("--disable", "all"), EMULATED_GPU):
        assert case.mismatch(flags) is None, flags


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 5, 10])
def test_random_derivatives(seed, tmp_path):
    case = DerivativeCase.of_seed(seed, tmp_path, size=1)
    assert case.traits()["have a derivative that is not zero"]
    assert case.mismatch(configuration_for(seed)) is None


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_derivative_that_is_slightly_off_is_a_mismatch(mode, tmp_path):
    case = DerivativeCase.of_seed(2, tmp_path, size=1)
    source = case.model.source.replace("return x - detach(x)", "return (x - detach(x)) * 1.001")
    faulty = dataclasses.replace(case, model=dataclasses.replace(case.model, source=source), modes=(mode,))
    assert faulty.mismatch(OPTIMIZED).startswith(f"{mode} derivative:")


def interpret(folder, source):
    (folder / "program.mote").write_text(source)
    return Case.interpret(folder / "program.mote")


def test_other_output_is_a_mismatch(tmp_path):
    case = interpret(tmp_path, "kernel main() { print(1.5) }")
    case.path.write_text("kernel main() { print(-1.5) }")
    assert case.mismatch(OPTIMIZED) == "output: line 1 should be '1.5', and is '-1.5'"


def test_another_failing_element_is_a_mismatch(tmp_path):
    source = "kernel main() { parallel for i in 0..20 { assert(i != 1, 'no') } }"
    case = interpret(tmp_path, source)
    assert case.mismatch(OPTIMIZED) is None
    case.path.write_text(source.replace("!= 1", "!= 12"))
    assert case.mismatch(OPTIMIZED).startswith("error:")


def test_a_sum_that_rounds_has_no_verdict(tmp_path):
    case = interpret(tmp_path, "kernel main() { var s = 0.1; s += 0.7; print(s) }")
    assert not case.has_verdict()
    assert "rounding" in case.error


def test_shrinking_keeps_just_what_is_needed():
    source = "main {\na\nif b {\nc\nneeded\n} else {\nd\n}\nfor e {\nalso\nf\n}\n}\n"
    small = shrink(source, lambda text: all(word in text for word in ("main", "needed", "also")))
    assert small == "main {\n  needed\n  also\n}\n"
