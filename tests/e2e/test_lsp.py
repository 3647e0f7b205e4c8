"""`mote lsp`, spoken to over its standard streams."""

from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from harness import MPM88, ROOT, TIMEOUT_SECONDS, Mote
from lsp_client import Editor

PROGRAM = """
    import mpm(dx = dx)
    param n = 4   # cells along a * b
    const dx = 1 / n
    const corner = [[1, 2], [3, n]]
    enum Phase { water, snow }
    var time: f64 = 0
    particles dust(count = 9) { x: real[2]; phase: Phase }
    grid g(shape = [n, n]) { m: real }

    # Doubles anything.
    fn twice(a, factor = 2) { return factor * a }
    fn unused(b) { let c = b; return c + n }
    kernel step(dt: real) {
      for p in dust {
        let base, f, w = mpm.stencil(p.x)
        g[base].m += twice(w[0, 0]) + twice(p.id, factor = 2)
      }
      let n = twice(time)
      if dx > 1 { print(n, dt) }
      emit(dust, phase = Phase.snow)
    }
    kernel frame() { step(0.5) }
"""
LIBRARY = "param size = 2\nconst row = zeros(size)\nfn first(v) { return v[0] }\n"


@pytest.fixture
def editor(tmp_path):
    folder = tmp_path / "my solvers #1 é"
    folder.mkdir()
    editor = Editor(Mote(folder, tmp_path / "cache", []))
    with editor.server as server:
        try:
            yield editor
            editor.request("shutdown")
            editor.notify("exit")
            assert server.wait(TIMEOUT_SECONDS) == 0
        finally:
            server.kill()


def test_diagnostics_follow_the_unsaved_text(editor):
    (editor.folder / "main.mote").write_text("not what the editor holds")
    (error,) = editor.type("const width = 1\nconst a = widht + 1")
    assert error["message"] == "unknown name `widht`\ndid you mean `width`?"
    assert error["range"] == {"start": editor.position("|widht"), "end": editor.position("widht|")}
    assert editor.type("const width = 1\nconst a = width + 1") == []


def test_a_note_elsewhere_is_a_related_place(editor):
    (error,) = editor.type("const a = 1\nconst a = 2")
    (note,) = error["relatedInformation"]
    assert note["message"] == "`a` is declared here"
    assert (note["location"]["uri"], note["location"]["range"]["start"]) == editor.at("|a = 1")


def test_a_burst_of_edits_is_checked_once(editor):
    editor.write(*(editor.edit(f"const a = b{number}") for number in range(10)))
    assert editor.diagnostics()[0]["message"] == "unknown name `b9`"


@pytest.mark.parametrize(
    ("source", "place", "message"),
    [
        ('const a = 1\nimport "lib.mote"(size = 0)', '|"lib', "lib.mote:2: a tensor's size must be"),
        ('import "lib.mote"\nconst a = lib.first(1)', "|lib.first", "lib.mote:3: `int` takes 0 indices"),
        ('const a = 1\nimport "outer.mote"', '|"outer', "broken.mote:1: expected a name"),
        ('const a = 1\nimport "absent.mote"', '|"absent', "cannot read"),
        ("import mpm\nconst a = mpm.stencil(true)", "|mpm.stencil", "mpm.mote:"),
    ],
)
def test_an_error_in_an_import_shows_at_the_line_that_leads_to_it(editor, source, place, message):
    for name, text in {"lib": LIBRARY, "outer": 'import "broken.mote"', "broken": "const = 1"}.items():
        (editor.folder / f"{name}.mote").write_text(text)
    (error,) = editor.type(source)
    assert error["range"]["start"] == editor.position(place)
    assert error["message"].startswith(message)


def test_an_import_is_read_from_the_editor_while_it_is_open(editor):
    assert editor.type('import "sub/../lib.mote"\nconst a = lib.size')
    editor.type(LIBRARY, "lib.mote")
    assert editor.diagnostics() == []
    assert editor.definitions("lib.|size") == [editor.at("|size", "lib.mote")]
    assert editor.definitions('"sub/|..') == [editor.at("|param", "lib.mote")]
    editor.type(LIBRARY.replace("size = 2", "size = 3"), "lib.mote")
    assert editor.diagnostics() == []
    assert editor.hover("const |a") == "a: int = 3"
    editor.close("lib.mote")
    assert editor.diagnostics("lib.mote") == []
    assert "cannot read" in editor.diagnostics()[0]["message"]


def test_an_import_that_changes_on_disk_is_read_again(editor):
    (editor.folder / "lib.mote").write_text(LIBRARY)
    assert editor.type('import "lib.mote"\nconst a = lib.size') == []
    (editor.folder / "lib.mote").write_bytes(b"# caf\xe9\nconst size = caf\xe9")
    editor.notify(
        "workspace/didChangeWatchedFiles", {"changes": [{"uri": editor.uri("lib.mote"), "type": 2}]}
    )
    assert "lib.mote:2: unexpected character" in editor.diagnostics()[0]["message"]


def test_hover_gives_types_values_and_comments(editor):
    assert editor.type(PROGRAM) == []
    expected = {
        "1 / |n": "n: int = 4\n\ncells along a \\* b",
        "const d|x": "dx: float = 0.25",
        "|corner": "corner: int[2, 2] = [[1, 2], [3, 4]]",
        "twice(|time": "time: f64",
        "let |n =": "n: f64",
        "f, |w =": "w: f32[3, 2]",
        "(p.|x)": "dust.x: f32[2]",
        "(|p.x)": "p: a particle of dust",
        "p.|id": "id: i32",
        "Phase.|snow": "snow: int = 1",
        "|g[base]": "grid g(shape = [4, 4]) { m: f32 }",
        "= |twice(time": "fn twice(a, factor = 2)\n\nDoubles anything.",
        "{ |step(0.5": "kernel step(dt: real)",
        "factor * |a": "a: f32\na: i32\na: f64",
        "|return factor": None,
    }
    assert {place: editor.hover(place) for place in expected} == expected


def test_a_gradient_and_its_fields_have_hovers_and_definitions(editor):
    source = """
        var k = 1.0
        kernel loss() -> real { return k * k if differentiated else 0 }
        kernel dloss = gradient(loss, wrt = [k])
        kernel main() { dloss(); print(k.grad) }
    """
    assert editor.type(source) == []
    assert editor.hover("{ |dloss") == "kernel dloss = gradient(loss, wrt = [k])"
    assert editor.hover("if |differentiated") == "differentiated: bool = true"
    assert editor.hover("k.|grad") == "grad: f32"
    assert editor.definitions("k.|grad") == editor.definitions("[|k]") == [editor.at("var |k")]


def test_definitions(editor):
    editor.type(PROGRAM)
    expected = {
        "1 / |n": "param |n",
        "1 / n|": "param |n",
        "g[|base]": "let |base",
        "(|p.x)": "for |p",
        "(p.|x)": "{ |x: real",
        "].|m +=": "{ |m: real",
        "dust, |phase": "; |phase",
        "Phase.|snow": ", |snow",
        "= |twice(time": "fn |twice",
        "p.id, |factor": "a, |factor",
        "{ |step(0.5": "kernel |step",
        "= |mpm.stencil": "import |mpm",
        # The compiler checks neither a dead branch nor a generic `fn` that nothing calls.
        "print(|n": "let |n =",
        "n, |dt)": "step(|dt",
        "return |c": "let |c",
        "c + |n": "param |n",
    }
    assert {use: editor.definitions(use) for use in expected} == {
        use: [editor.at(declaration)] for use, declaration in expected.items()
    }
    assert editor.definitions("|emit") == []


def test_a_field_in_a_generic_fn_has_a_definition_per_set(editor):
    editor.type("""
        particles a { m: f32 }
        particles b { m: f64 }
        fn reset(set) { for p in set { p.m = 0 } }
        kernel main() { reset(a); reset(b) }
    """)
    assert editor.definitions("p.|m") == [editor.at("|m: f32"), editor.at("|m: f64")]
    assert editor.hover("|reset(b)").startswith("fn reset(set)\n\nRuns in parallel, in `main`:\n- ")


@pytest.mark.parametrize(("place", "line"), [("mpm.|stencil", "stencil(x)"), ("mpm(|dx", "dx = 1.0")])
def test_a_standard_module_opens_as_a_file(editor, place, line):
    editor.type(PROGRAM)
    ((uri, start),) = editor.definitions(place)
    text = Path(unquote(urlparse(uri).path)).read_text()
    assert text == (ROOT / "compiler/frontend/stdlib/mpm.mote").read_text()
    assert text.splitlines()[start["line"]][start["character"] :].startswith(line)


def test_hover_on_a_parallel_loop_gives_the_remarks_of_explain(editor):
    editor.type(MPM88.read_text())
    explained = Mote(editor.folder, editor.folder, [])("explain", MPM88).stdout
    (remarks,) = (part.splitlines()[2:] for part in explained.split("\n\n") if "for c in g {" in part)
    assert remarks
    assert editor.hover("|for c in g").splitlines()[1:] == [remark.strip() for remark in remarks]
    assert editor.hover("|for o in box") is None


def test_remarks_see_an_unsaved_import(editor):
    editor.type("particles dust { x: f32 }\nfn move() { for p in dust { p.x += 1 } }", "lib.mote")
    editor.type('import "lib.mote"\nkernel main() { lib.move() }')
    assert "Runs in parallel, in `main`:\n- vectorized" in editor.hover("lib.|move")


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "windows"])
def test_columns_count_utf16_units(editor, mark, newline):
    lines = ['const s = "é😀😀"; const a = 1; const b = a', 'const t = "😀→"; const c = a; const d = oops']
    (error,) = editor.type(mark + newline.join(lines))
    assert error["range"] == {"start": editor.position("|oops"), "end": editor.position("oops|")}
    for use in ("b = |a", "c = |a"):
        assert editor.definitions(use) == [editor.at("|a = 1")]
    assert editor.definitions("b =| a") == []


def test_a_program_with_a_syntax_error_still_has_hovers(editor):
    (error,) = editor.type(PROGRAM.replace("let n = twice(time)", "let q = p.\n      let n = twice(q)"))
    assert error["message"].startswith("expected a name")
    assert editor.hover("f, |w =") == "w: f32[3, 2]"
    assert editor.definitions("(p.|x)") == [editor.at("{ |x: real")]
    assert "Mend the program's errors" in editor.hover("|for p in")


def test_a_program_can_be_typed_from_nothing(editor):
    for length in range(1, len(PROGRAM), 3):
        errors = editor.type(PROGRAM[:length])
        end = {"line": PROGRAM.count("\n", 1, length), "character": 999}
        assert all(error["range"]["end"]["line"] <= end["line"] for error in errors)
        for question in ("hover", "definition"):
            editor.request(
                f"textDocument/{question}",
                {"textDocument": {"uri": editor.uri("main.mote")}, "position": end},
            )


@pytest.mark.parametrize(
    ("typed", "offered", "absent"),
    [
        ("for p in dust { p.| }", {"x", "phase", "id"}, {"m", "dt"}),
        ("for p in dust { g[ifloor(p.|", {"x", "phase"}, {"m"}),
        ("for c in g { c.m| += 1 }", {"m", "index", "position"}, {"x"}),
        ("for p in dust { p.x.| }", {"grad", "tangent"}, {"x"}),
        ("let a = mpm.|", {"stencil", "dx"}, {"twice"}),
        ("if Phase.s|", {"water", "snow"}, {"x"}),
        ("let speed = 1; print(sp|)", {"speed", "dt", "twice", "sqrt", "dust"}, {"base", "factor"}),
        ("emit(dust, ph| = 1)", {"x", "phase"}, {"m"}),
        ("}\nfn generic(q) { q.|", {"x", "m"}, {"twice"}),
        ("}\nfn generic(own) { print(o|)", {"own", "outer", "twice"}, set()),
        ("# p.|", set(), {"x", "dust"}),
    ],
)
def test_completion(editor, typed, offered, absent):
    editor.type(f"{PROGRAM}\nkernel more(dt: real) {{\n{typed.replace('|', '')}\n}}\n")
    labels = {item["label"] for item in editor.ask("completion", f"{{\n{typed}")}
    assert offered <= labels
    assert not absent & labels


def test_limits_are_diagnostics(editor):
    assert "nested more than 256" in editor.type("const a = " + "(" * 9999)[0]["message"]
    chain = "".join(f"const c{n} = c{n + 1}\n" for n in range(3000))
    assert "nested more than 2000" in editor.type(chain)[0]["message"]
    assert "larger than the limit" in editor.type("#" * (5 << 20))[0]["message"]
    assert editor.hover("|#") is None


def test_requests_that_have_no_answer(editor):
    assert editor.request("textDocument/rename", {}, answer="error")["code"] == -32601
    assert editor.request("textDocument/hover", {}, answer="error")["code"] == -32602
    unopened = {"textDocument": {"uri": editor.uri("other.mote")}, "position": {"line": 0, "character": 0}}
    assert editor.request("textDocument/hover", unopened) is None
    assert editor.request("textDocument/definition", unopened) == []


def test_the_server_ends_with_its_input(tmp_path):
    server = Editor(Mote(tmp_path, tmp_path, [])).server
    server.communicate(timeout=TIMEOUT_SECONDS)
    assert server.returncode == 1
