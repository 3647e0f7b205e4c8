"""Particle sets that grow and shrink, in each layout, and enums."""

import json
import re

import numpy as np
import pytest

from harness import CAN_CAP_MEMORY, MPM88, capped, defines

LAYOUTS = ["aos", "soa", "aosoa"]
MPM_SIZE = defines(n_particles=3001, steps=40)

# Each round acts in a parallel loop and then in serial code. The scatter makes the runtime bin the particles.
BREEDING = """
particles cells(layout = LAYOUT) { genes: i64; place: int[2]; weight: f64 = 0.1; young: bool = true }
grid crowd(shape = [64, 64]) { n: int }

fn mutate(genes) { return (genes * 48271 + 11) % 2147483647 }

kernel main() {
  for k in 1..40 { emit(cells, genes = k) }
  for round in 0..14 {
    for p in cells {
      p.genes = mutate(p.genes)
      p.place = int([p.genes % 64, p.genes // 64 % 64])
      p.young = false
      for child in 0..int(p.genes % 3) { emit(cells, genes = p.genes + child + 1) }
      if p.genes % 5 < 2 { remove(p) }
      if p.genes % 7 == 0 and has(cells, p.id + 1) { remove(cells[p.id + 1]) }
    }
    for p in cells { crowd[p.place].n += 1 }
    let newest = emit(cells, genes = round, weight = 0.3)
    for id in newest - 9..newest by 3 {
      if has(cells, id) { cells[id].weight += 1 }
      if has(cells, id + 1) { remove(cells[id + 1]) }
    }
    print(f"[{newest}, {len(cells)}]")
  }
  for p in cells { print(f"[{p.id}, {p.genes}, {p.weight}, {int(p.young)}]") }
}
"""


def breed():
    """What BREEDING prints."""
    cells = {k - 1: [k, 0.1, 1] for k in range(1, 40)}
    next_id = len(cells)
    for round_ in range(14):
        born, dead = [], set()
        for key, cell in cells.items():
            genes = cell[0] = (cell[0] * 48271 + 11) % 2147483647
            cell[2] = 0
            born += [[genes + child + 1, 0.1, 1] for child in range(genes % 3)]
            dead |= {key} if genes % 5 < 2 else set()
            dead |= {key + 1} if genes % 7 == 0 else set()
        cells = {key: cell for key, cell in cells.items() if key not in dead}
        cells |= dict(enumerate([*born, [round_, 0.3, 1]], next_id))
        next_id += len(born) + 1
        for key in range(next_id - 10, next_id - 1, 3):
            if key in cells:
                cells[key][1] += 1
            cells.pop(key + 1, None)
        yield [next_id - 1, len(cells)]
    yield from ([key, *cell] for key, cell in cells.items())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_emit_remove_has_and_lookup_agree_with_a_dict(mote, layout):
    lines = mote.prints(BREEDING.replace("LAYOUT", layout), "--threads", 3)
    assert len(lines) > 5000
    assert [json.loads(line) for line in lines] == list(breed())


def test_layouts_give_the_same_bits(mote):
    ends = []
    for layout in LAYOUTS:
        source = MPM88.read_text().replace(
            "(count = n_particles)", f"(count = n_particles, layout = {layout})"
        )
        assert layout in source
        mote("run", mote.write(source), *MPM_SIZE, "--frames", 3, "--out", layout)
        ends.append({name: array.tobytes() for name, array in mote.frames(f"{layout}/fluid.pvd")[-1].items()})
    assert ends[0] == ends[1] == ends[2]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_set_grows_far_past_its_first_size(mote, layout):
    source = f"""
        particles dust(count = 1, layout = {layout}) {{ generation: int; mass: f64 = 1 }}
        kernel main() {{
          for _ in 0..18 {{
            for p in dust {{
              p.mass /= 2
              emit(dust, generation = p.generation + 1, mass = p.mass)
            }}
          }}
          var mass: f64 = 0
          var generations = 0
          for p in dust {{ mass += p.mass; generations += p.generation }}
          print(len(dust), int(mass), generations, dust[2 ** 18 - 1].generation)
        }}
    """
    assert mote.prints(source) == [f"{2**18} 1 {9 * 2**18} 18"]


def test_emptied_set_never_reuses_an_id(mote):
    source = """
        particles dust(count = 100) { a: real }
        kernel main() {
          for p in dust { remove(p); remove(p) }
          for p in dust { print("a ghost") }
          print(len(dust), int(has(dust, 5)), int(has(dust, -1)), int(has(dust, 2 ** 31 - 1)))
          print(emit(dust))
        }
    """
    assert mote.prints(source) == ["0 0 0 0", "100"]


@pytest.mark.parametrize("use", ["print(dust[7].a)", "for p in dust { p.a = dust[p.id + 1].a }"])
def test_removed_particle_is_an_error_that_names_its_id(mote, use):
    error = mote.fails(f"particles dust(count = 9) {{ a: real }}\nkernel main() {{ remove(dust[7])\n{use} }}")
    assert re.match(r"program\.mote:3:\d+: error: .*\b7\b", error), error


@pytest.mark.skipif(not CAN_CAP_MEMORY, reason="needs a cap on memory")
def test_emitting_past_the_memory_names_the_set_and_the_size(mote):
    program = mote.write("particles big { a: f64[64] }\nkernel main() { for _ in 0..2 ** 22 { emit(big) } }")
    error = mote("run", program, "--threads", 1, status=1, preexec_fn=capped(1)).stderr
    assert re.match(r"program\.mote:1:\d+: error: out of memory: .*`big`.* needs \d{8,} bytes", error), error


def test_enum_is_stored_compared_and_set_from_the_command_line(mote):
    source = """
        enum Phase { ice, water, steam }
        param counted = Phase.ice
        particles drops(count = 10) { phase: Phase = Phase.water }
        kernel main() {
          for p in drops { if p.id < 3 { p.phase = Phase.steam } }
          emit(drops, phase = Phase.ice)
          var count = 0
          for p in drops { if p.phase == counted { count += 1 } }
          print(count, drops[0].phase)
        }
    """
    assert mote.prints(source) == ["1 2"]
    assert mote.prints(source, "-D", "counted=Phase.water") == ["7 2"]
    assert "plasma" in mote.fails(source.replace("Phase.steam", "Phase.plasma"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_hold_each_living_particle_once(mote, layout):
    source = f"""
        var born = 0
        particles spray(layout = {layout}) {{ x: real[2]; age: int }}
        kernel frame() {{
          for p in spray {{
            p.age += 1
            if p.age == 2 + p.id % 2 {{ remove(p) }}
          }}
          parallel for k in 0..50 {{ emit(spray, x = [born + k, 0]) }}
          born += 50
        }}
    """
    mote("run", mote.write(source), "--frames", 5, "--out", "result")
    frames = mote.frames("result/spray.pvd")
    assert len(frames) == 6
    for number, frame in enumerate(frames[1:]):
        living = [k for k in range(50 * (number + 1)) if number - k // 50 < 2 + k % 2]
        assert frame["id"].tolist() == living
        assert np.array_equal(frame["x"][:, 0], living)
