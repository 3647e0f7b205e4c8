"""Sets with `ids = i64`. Their ids come from a file, since counting up to 2^31 would take too long."""

import numpy as np
import pytest

from ranks import on_ranks

# They differ in the low 32 bits, in the high ones, and in both.
IDS = [3, 2**31, 2**32 + 3, 2**33 + 3, 2**40 + 7, 2**47]
DUST = """
particles dust(ids = i64) { x: real[2]; m: real = 1; partner: i64 }
"""


def write_dust(mote, ids=IDS):
    rows = [f"{each},{place % 97},{place // 97}" for place, each in enumerate(ids)]
    (mote.folder / "dust.csv").write_text("\n".join(["id,x,y", *reversed(rows)]) + "\n")


def run(mote, body, declarations=""):
    write_dust(mote)
    return mote.prints(f'{DUST}{declarations}\nkernel main() {{\nload(dust, "dust.csv")\n{body}\n}}')


def test_ids_name_particles_everywhere(mote):
    body = """
      for p in dust { p.partner = p.id + (1 << 32) }
      for p in dust { if has(dust, p.partner) { dust[p.partner].m += p.x[0] + 10 } }
      for p in dust {
        var nearest = i64(-1)
        for q, d in near(dust.x, p.x, 1.5) { if q.id != p.id { nearest = max(nearest, q.id) } }
        var below = 0
        for q in dust { below += int(q.id < p.id) }
        print(p.id, p.m, nearest, below)
      }
      dust[1 << 47].m = 5
      print(dust[1 << 47].m, has(dust, 7), has(dust, 0), len(dust) << 32)
    """
    masses, nearest = [1, 1, 11, 13, 1, 1], [*IDS[1:], IDS[-2]]
    expected = [" ".join(map(str, row)) for row in zip(IDS, masses, nearest, range(6), strict=True)]
    assert [line.replace(".0", "") for line in run(mote, body)] == [*expected, f"5 false false {6 << 32}"]


def test_emitted_ids_go_on_and_removals_find_theirs(mote):
    body = """
      print(emit(dust, m = 2))
      for p in dust { if p.id % (1 << 32) == 3 and p.id > 3 { remove(p); emit(dust, partner = p.id) } }
      remove(dust[1 << 31])
      for p in dust { print(p.id - (1 << 47), p.partner) }
    """
    kept = [f"{each - 2**47} 0" for each in (3, 2**40 + 7, 2**47, 2**47 + 1)]
    assert run(mote, body) == [str(2**47 + 1), *kept, f"2 {IDS[2]}", f"3 {IDS[3]}"]


def test_random_numbers_follow_the_whole_id(mote):
    assert len(set(run(mote, "for p in dust { print(random()) }"))) == len(IDS)


def test_an_own_index_may_pass_32_bits(mote):
    body = """
      for p in dust { dust[2 * p.id - p.id].m = 2; if p.id == 1 << 31 { dust[p.id].m = 3 } }
      for i in i64(0)..1 { dust[2 * i + (1 << 31)].partner = 4 }
      print(dust[1 << 31].m == 3, dust[1 << 31].partner)
    """
    assert run(mote, body) == ["true 4"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("for p in dust { assert(p.x[0] < 3) }", f"(particle {IDS[3]} of `dust`)"),
        ("print(dust[(1 << 34) + 3].m)", f"`dust` has no particle with id {2**34 + 3}"),
        ("for p in dust { cells[p.id].m = 1 }", f"(particle {IDS[1]} of `dust`)"),
        ("for p in dust { unique cells[int(p.id) & 7].m = p.x[0] }", "have a `unique` store"),
        (
            "dust[1 << 47].x[0] = inf; for p in dust { for q, d in near(dust.x, [0, 0], 1) { p.m += 1 } }",
            f"not finite (particle {2**47} of `dust`)",
        ),
    ],
)
def test_errors_name_the_whole_id(mote, body, message):
    write_dust(mote)
    source = f'{DUST}grid cells(shape = 8) {{ m: real }}\nkernel main() {{ load(dust, "dust.csv"); {body} }}'
    assert message in mote.fails(source)


@pytest.mark.parametrize("ending", ["npz", "csv", "ply"])
def test_files_keep_them(once, ending):
    body = f'save(dust, "a.{ending}"); load(dust, "a.{ending}"); for p in dust {{ print(p.id) }}'
    assert run(once, body) == list(map(str, IDS))
    if ending == "npz":
        assert np.load(once.folder / "a.npz")["id"].dtype == np.int64


def test_frames_keep_them(once):
    run(once, 'save(dust, "a.vtp")')
    written = (once.folder / "a.vtp").read_bytes()
    assert b'type="Int64" Name="id"' in written
    assert np.array(IDS, "<i8").tobytes() in written


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("count = 1 << 31", "2147483648 particles are more than there are `i32` ids; add the option"),
        ("ids = f32", "expected `i32` or `i64`"),
        ("ids = i64[2]", "expected `i32` or `i64`"),
        ("count = 1 << 49, ids = i64", "`count`"),
    ],
)
def test_wrong_options(once, options, message):
    assert message in once.fails(f"particles dust({options}) {{ m: real }}\nkernel main() {{}}")


def test_a_run_that_used_up_its_ids_goes_on_with_wide_ones(once):
    write_dust(once, [2**31 - 3])
    source = f"""{DUST}
        kernel init() {{ load(dust, "dust.csv") }}
        kernel frame() {{ print(emit(dust)) }}
    """
    narrow = source.replace("i64)", "i32)")
    assert once.prints(narrow, "--frames", 2, "--out", "run") == [str(2**31 - 2), str(2**31 - 1)]
    assert "the option `ids = i64` gives it more" in once.fails(narrow, "--resume", "run", "--frames", 3)
    assert once.prints(source, "--resume", "run", "--frames", 3) == [str(2**31)]
    assert f"cannot be given the id {2**31}" in once.fails(narrow, "--resume", "run", "--frames", 4)


@pytest.mark.parametrize(
    "step",
    [
        "clear(g); for p in dust { for o in box([2, 2]) { g[ifloor(p.x) + o].m += p.m * 0.1 } }",
        "for p in dust { for q, d in near(dust.x, p.x, 1.5) { p.partner += q.id; p.m += q.x[0] * 0.1 } }",
    ],
    ids=["binned", "searched"],
)
def test_ranks_give_the_same_bytes(once, step):
    write_dust(once, [(place % 5 << 32) + place // 5 for place in range(9000)])
    source = f"""{DUST}
        grid g(shape = [128, 128], boundary = periodic) {{ m: real }}
        kernel init() {{ load(dust, "dust.csv") }}
        kernel frame() {{
          {step}
          for p in dust {{
            p.x += 9 * random(2)
            if p.id % 1000 == 1 {{ remove(p); emit(dust, x = p.x, partner = p.id) }}
          }}
          print(len(dust), dust[(4 << 32) + 2].m)
        }}
    """
    outcomes = []
    for first, second in ((1, 1), (3, 2)):
        lines = on_ranks(once, first).prints(source, "--frames", 2, "--out", f"run{first}")
        lines += on_ranks(once, second).prints(source, "--frames", 4, "--resume", f"run{first}")
        outcomes.append((lines, (once.folder / f"run{first}/checkpoint.ckpt").read_bytes()))
    assert bool(outcomes[0] == outcomes[1])


def test_gradient_through_emits_and_own_stores(mote):
    declarations = """
      var scale: real = 3
      kernel simulate() -> real {
        for p in dust { for k in 0..int(p.x[0]) { p.m = p.m * scale } }
        for p in dust { if p.id > 1 << 33 { emit(dust, m = p.m * scale) } }
        var loss = 0.0
        for p in dust { loss += p.m }
        return loss
      }
      kernel backward = gradient(simulate, wrt = scale)
    """
    expected = sum(power * 3 ** (power - 1) for power in (1, 2, 3, 4, 5, 4, 5, 6))
    assert run(mote, "backward(); print(int(scale.grad))", declarations) == [str(expected)]
