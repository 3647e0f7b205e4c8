"""The TextMate grammar knows the compiler's tokens and built-in names, and no others."""

import json
import re

import pytest

from harness import ROOT

EXTENSION = ROOT / "editors/vscode"
GRAMMAR = json.loads((EXTENSION / "mote.tmLanguage.json").read_text())
RULES = [rule for rule in GRAMMAR["patterns"] if "match" in rule]


def highlight(line):
    """Pairs of text and scope, for a line with no strings. As in TextMate, the first match wins."""
    pieces, position = [], 0
    while position < len(line):
        matches = ((rule, re.compile(rule["match"]).match(line, position)) for rule in RULES)
        rule, found = next((pair for pair in matches if pair[1]), (None, None))
        if rule:
            scopes = rule.get("captures", {"0": rule})
            pieces += [(found[int(group)].strip(), scope["name"]) for group, scope in scopes.items()]
        position = found.end() if found else position + 1
    return [(text, scope.removesuffix(".mote")) for text, scope in pieces]


def names_in(source, pattern):
    return {name for path in ROOT.glob(source) for name in re.findall(pattern, path.read_text())}


def words_of(scope):
    (rule,) = (rule for rule in RULES if rule.get("name") == f"{scope}.mote")
    return set(re.search(r"\(\?:([\w|]+)\)", rule["match"])[1].split("|"))


def table(name):
    (entries,) = names_in("compiler/frontend/sema/Builtins.cpp", rf"{name}\[\] = ([^;]+);")
    return set(re.findall(r'"(\w+)"', entries))


def test_every_fixed_token_is_one_piece():
    spellings = names_in("compiler/frontend/syntax/Tokens.def", r'\nMOTE_(?:FIXED|INFIX)\(\w+, "([^"]+)"')
    assert {"while", "//=", ";"} < spellings
    for spelling in spellings:
        assert [text for text, _ in highlight(f"a {spelling} (")] == [spelling, "("]


def test_every_contextual_keyword_is_known():
    lines = ["param a", "type a", "enum A", "particles a", "grid a", "kernel a", "import a as b"]
    lines += ["parallel for a in b by c", "a min= b", "a max= b", "unique a"]
    highlighted = {text.removesuffix("=") for line in lines for text, _ in highlight(line)}
    keywords = names_in("compiler/frontend/syntax/*.cpp", r'(?:at|accept)Word\("(\w+)"\)')
    assert highlighted - {"a", "for", "in"} == keywords


def test_built_in_names_are_the_compilers():
    functions = names_in(
        "compiler/frontend/sema/?*Builtins.cpp", r'(?:\{|\bk[A-Z]\w*(?:\[\])? = )"(\w+)"(?:, \d|;)'
    )
    assert words_of("support.function") == functions
    assert words_of("support.type") == table("kTypes") | {"real"}
    assert words_of("constant.language") == table("kNumbers") | {"true", "false", "differentiated"}
    assert words_of("support.constant") == table("kLevels") | table("kOtherWords")


@pytest.mark.parametrize(
    ("line", "pieces"),
    [
        ("0..len(a)", ["0", "..", "len", "(", ")"]),
        ("1_000 2e-4 0xFF .5 x2", ["1_000", "2e-4", "0xFF", ".5"]),
        ("grid = sdf.box(format)  # let", ["=", ".", "(", ")", "# let"]),
        ("kernel d = gradient(k)", ["kernel", "d", "=", "gradient", "(", ")"]),
        ("fn f.tangent(x) { gradient(x) }", ["fn", "f.tangent", "(", ")", "{", "(", ")", "}"]),
    ],
)
def test_lines_split_as_the_lexer_splits_them(line, pieces):
    assert [text for text, _ in highlight(line)] == pieces


def test_the_extension_names_files_that_exist():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    (language,), (grammar,) = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
    assert grammar["scopeName"] == GRAMMAR["scopeName"]
    for path in (manifest["main"], language["configuration"], grammar["path"]):
        assert (EXTENSION / path).is_file()
