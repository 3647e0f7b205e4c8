"""Gradients and tangents from C."""

from hosts import run, write_host

# The user's own `pull_grad` and `mass_grad` would have the names of the derivatives.
PROGRAM = """
    var pull: real[2] = [1, 2]
    var pull_grad: real[2] = [7, 8]
    particles body { x: real; mass: real; mass_grad: real = 9 }
    grid g(shape = 2) { h: real }
    kernel work(dt: real) -> real {
      var total = 0.0
      for p in body { p.x += dt * p.mass * pull[0]; total += p.mass ** 2 * pull[1] }
      for c in g { total += (c.index[0] + 1) * c.h }
      return total
    }
    kernel dwork = gradient(work, wrt = [pull, body.mass, g.h], of = [body.x])
    kernel jwork = tangent(work, wrt = [pull], of = [body.x])
"""
HOST = """
    #define CHECK(call) if (call) { puts(program_last_error()); return 1; }
    #define SHOW(call) CHECK(call); printf("%g %g\\n", two[0], two[1])
    program_program *p;
    float two[2], masses[] = {3, 4}, seeds[] = {10, 100}, direction[] = {1, -1};
    program_body_batch batch = {2, NULL, 0, masses, 2, NULL, 0};
    CHECK(program_create(NULL, &p));
    CHECK(program_body_emit(p, batch, NULL));
    CHECK(program_body_write_x_grad(p, seeds, 2));
    CHECK(program_dwork(p, 0.5f, &two[0]));
    SHOW(program_dwork(p, 0.5f, &two[1]));
    SHOW(program_read_pull_grad_(p, two));
    SHOW(program_body_read_mass_grad_(p, two, 2));
    SHOW(program_g_read_h_grad(p, two, 2));
    SHOW(program_read_pull_grad(p, two));
    SHOW(program_body_read_mass_grad(p, two, 2));
    CHECK(program_write_pull_tangent(p, direction));
    SHOW(program_jwork(p, 0.5f, &two[0], &two[1]));
    SHOW(program_body_read_x_tangent(p, two, 2));
    program_destroy(p);
"""


def test_a_c_host_seeds_and_reads_derivatives(mote):
    mote("build", mote.write(PROGRAM), "-o", "lib")
    printed = run(write_host(mote, HOST, "program"))
    assert [list(map(float, line.split())) for line in printed.splitlines()] == [
        [50, 50],
        [0.5 * (10 * 3 + 100 * 4), 3**2 + 4**2],
        [0.5 * 10 + 2 * 3 * 2, 0.5 * 100 + 2 * 4 * 2],
        [1, 2],
        [7, 8],
        [9, 9],
        [50, -25],
        [1.5, 2],
    ]
