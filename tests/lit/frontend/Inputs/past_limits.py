"""Writes, into the given folder, one program per limit that goes past it."""

import sys
from pathlib import Path

MANY = 100_000
doubling = "".join(f"fn g{n + 1}(x) {{ return g{n}(x) + g{n}(x) }}\n" for n in range(60))
programs = {
    "large": "#" * (5 << 20),
    "errors": "const = 1\n" * MANY,
    "kernels": "".join(f"kernel k{n}() {{}}\n" for n in range(2000)),
    "brackets": "const a = " + "(" * MANY + "1" + ")" * MANY,
    "signs": "const a = " + "-" * MANY + "1",
    "blocks": "kernel k() " + "{ if true " * MANY + "{" + "}" * (MANY + 1),
    "chain": "const a = 1" + " + 1" * MANY,
    "comparisons": "const a = 1" + " <= 1" * MANY,
    "constants": "".join(f"const c{n} = c{n + 1}\n" for n in range(MANY)),
    "returns": "kernel k(n: int) {\n" + "if n == 0 { return }\n" * 1000 + "}",
    "inlined": "fn g0(x) { return x }\n" + doubling + "kernel k(x: f32) -> f32 { return g60(x) }",
    "folded": "fn g0(x) { return x }\n" + doubling + "const a = g60(1)",
    "endless": "fn f() { var n = 1; while n > 0 {}; return n }\nconst a = f()",
    **{f"import{n}": f'import "import{n + 1}.mote"' for n in range(20)},
}

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for name, text in programs.items():
    (folder / f"{name}.mote").write_text(text)
(folder / "latin1.mote").write_bytes(b'const a = "caf\xe9"')
