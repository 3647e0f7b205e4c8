"""A set with `ids = i64` from C."""

from hosts import run, write_host

PROGRAM = """
    particles dust(ids = i64) { m: real }
    kernel init() { load(dust, "FILE") }
"""
HOST = """
    #define CHECK(call) if (call) { puts(program_last_error()); return 1; }
    program_program *p;
    program_dust_batch batch = {2, NULL, 0};
    int64_t first, ids[3];
    CHECK(program_create(NULL, &p));
    CHECK(program_init(p));
    CHECK(program_dust_emit(p, batch, &first));
    CHECK(program_dust_ids(p, ids, 3));
    printf("%lld %lld %lld\\n", (long long)first, (long long)ids[0], (long long)ids[2]);
    program_destroy(p);
"""


def test_a_c_host_gets_whole_ids(mote):
    (mote.folder / "dust.csv").write_text(f"id,m\n{2**40},1\n")
    mote("build", mote.write(PROGRAM.replace("FILE", str(mote.folder / "dust.csv"))), "-o", "lib")
    assert run(write_host(mote, HOST, "program")).split() == [str(2**40 + more) for more in (1, 0, 2)]
