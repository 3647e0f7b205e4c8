"""Compiles and runs host programs with the system's compilers."""

import subprocess
from pathlib import Path

from harness import TIMEOUT_SECONDS

INPUTS = Path(__file__).parent / "inputs"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
C99 = ["gcc", "-std=c99", *STRICT]

COUNTER = """
    var total = 0
    kernel init() { total = 7 }
"""


def run(*words, cwd=None):
    """What a command prints. It must succeed."""
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def link_host(mote, source, *names, compiler=C99):
    """Links against libraries in the folder `lib`, as docs/embedding.md says to."""
    libraries = [f"-l{name}" for name in names]
    run(
        *compiler,
        source,
        "-Ilib",
        "-Llib",
        *libraries,
        "-Wl,-rpath,$ORIGIN/lib",
        "-o",
        "host",
        cwd=mote.folder,
    )
    return mote.folder / "host"


def write_host(mote, body, *names, compiler=C99):
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    source = mote.write(f"{includes}#include <stdio.h>\nint main(void) {{ {body} return 0; }}\n", "host.c")
    return link_host(mote, source, *names, compiler=compiler)


def creating_host(mote):
    """A host that prints the outcome of creating the library `program`."""
    body = """
        program_program *p;
        MoteStatus status = program_create(NULL, &p);
        printf("%s %s", status == MOTE_OK ? "ok" : status == MOTE_INCOMPATIBLE ? "incompatible" : "failed",
               program_last_error());
        if ((p != NULL) != (status == MOTE_OK)) return 1;
    """
    return write_host(mote, body, "program")
