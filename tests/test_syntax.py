"""The parser against Python's own: the same trees and scopes, and errors that explain."""

import ast
import inspect
import re
import subprocess
import symtable

import pytest
from harness import BUILD, IS_SANITIZED, ROOT, execute, succeeded


@pytest.fixture(scope="module")
def unparse(tmp_path_factory):
    """Gives the parser's reading of some source, or its error, and whether it was accepted."""
    program = tmp_path_factory.mktemp("syntax") / "unparse"
    support = ("context", "containers", "diagnostic", "source")
    sources = [ROOT / "tests/syntax/unparse.c", *(ROOT / "compiler/syntax").glob("*.c")]
    sources += [ROOT / f"compiler/support/{name}.c" for name in support]
    sources += [BUILD / "generated/lexer.c", BUILD / "generated/parser.c"]
    flags = ["-D_GNU_SOURCE", "-I", ROOT / "compiler", "-I", BUILD / "generated"]
    succeeded(execute("cc", *flags, *sources, "-lutf8proc", "-o", program))

    def run(text):
        data = text if isinstance(text, bytes) else text.encode()
        limit = 120 if IS_SANITIZED else 10
        done = subprocess.run([program], input=data, capture_output=True, timeout=limit)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout.decode(), done.returncode == 0

    return run


def call(name, *arguments):
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class Normalise(ast.NodeTransformer):
    """Rewrites the few things that the two trees spell differently."""

    def visit_BoolOp(self, node):
        *firsts, result = self.generic_visit(node).values
        for value in reversed(firsts):
            result = ast.BoolOp(node.op, [value, result])
        return result

    def visit_JoinedStr(self, node):
        parts = [p for p in self.generic_visit(node).values if getattr(p, "value", None) != ""]
        if all(isinstance(part, ast.Constant) for part in parts):
            return ast.Constant("".join(part.value for part in parts))
        return call("__join__", *parts)

    def visit_FormattedValue(self, node):
        self.generic_visit(node)
        conversion = ast.parse(str(node.conversion), mode="eval").body
        return call("__field__", node.value, conversion, *filter(None, [node.format_spec]))

    def visit_Constant(self, node):
        return ast.Constant(node.value)

    def visit_AnnAssign(self, node):
        node.simple = 0
        return self.generic_visit(node)


def tree(source):
    return ast.dump(Normalise().visit(ast.parse(source)), indent=1)


ACCEPTED = [
    "",
    "# only a comment",
    "-a ** -b ** c * ~d // +e % f @ g",
    "a ** b * c ** -d + 2 ** ~-x.y[0](1)",
    "a | b ^ c & d << e + f * g >> h - i / j",
    "not a == b and not not c or d and e and f or g",
    "a < b <= c != d is not e not in f in g is h > i >= j == k",
    "a if b else c if d or e else lambda: f if g else h",
    "lambda a, /, b=lambda: 1, *c, d, e=2, **f,: (a, b)",
    "lambda *, a: a; lambda **k: k;",
    "x[:], x[::], x[1:], x[:2], x[::3], x[1:2:3, ..., None], x[()], x[1,], x[a, *b], x[*a]",
    "x[lambda: 1:2], x[a if b else c:d]",
    "f(), f(a,), f(a, *b, c, d=1, *e, **g, h=2), f(x for x in y), f((x for x in y), 1)",
    "(), (a), (a,), (a, *b), [], [a], [*a, b,], {}, {'a': 1, **b, 'c': 2,}",
    "[a for b, *c in d if e if f or g for h.i, j[0] in k], {a: b for (a, b), in c}",
    "a = b, c = [d, (e, *f)] = g.h = i[0] = *j, k",
    "a: int; b: f64[n] = 1, 2; c.d: T = 3",
    "a += 1; a -= 1; a *= 1, 2; a @= b; a /= 1; a //= 1; a %= 1; a **= 1",
    "a <<= 1; a >>= 1; a[0] &= 1; a.b |= 1; a ^= 1",
    "0, 00, 0_0, 1_000, 0xFf, 0X_1, 0b1_0, 0o17, 123456789012345678901234567890",
    "1., .5, 1.e3, 1e-3, 1_0.0_1E+1_0, 007.5, 09e1, 1e400, 5e-324, 1..real, 0.1.real",
    r"""'', "", 'a"b', "a'b", '\n\t\\\'\"\a\b\f\r\v', '\x41\101\7\u00e9\U0001F600', u'é' 'b'""",
    "r'\\n\\'', R\"\\\\\", '''a\n'b''c''', \"\"\"\"a\"\"b\r\nc\"\"\", 'a\\\nb', '''''', r'a\\\nb'",
    "f'', f'a', f'{a}', f'a{b!r}c{d:>10.3f}{{e}}', f'{a:{b}.{c}f}', f'{a!s:}' 'b' f'{c}'",
    "f'{a=}{ b = }{c=!s}{d=:.2f}{e == f}{g != h}{i:=5}{(lambda: 1)()}{x[1:2]}{a, b}'",
    "f'''{a\n+ b}\n'x' \"{c[\"k\"]}\"''', rf'\\n{a}\\t', f'\\n{a}\\'', f\"{f'{a}'}{ {'a': 1} }\"",
    "import a, b.c.d, e.f as g\nfrom a.b import c, d as e\nfrom a import (b, c,)\nfrom a import *",
    "@a\n@b.c(1)\n\ndef f(a, b: int = 1, /, c=2, *d: int, e, f=3, **g) -> f64[n]: 'doc'; return",
    "if a: pass\nelif b:\n  if c: pass\n  else: pass\nelif d: pass\nelse:\n  pass",
    "for a, in *b, c:\n\twhile d:\n\t\tbreak\n\tcontinue\n",
    "def f():\n  assert a, b\n\n # comment\n  assert (a)\n  raise E('x')\n  return *a, b\n   ",
    "a = (1 +  # comment\n\n\t2) \\\n  + 3\r\nb = 1\rc = 2\n\x0c\nd = 1 # end",
    "\ufeffgröße = σ + ﬁ + µ + 变量 + ℘ + a·b + x̂",
    "match = type = case = _ = print(match)",
]


@pytest.mark.parametrize("source", ACCEPTED)
def test_reads_as_python_does(unparse, source):
    printed, accepted = unparse(source)
    assert accepted, printed
    assert tree(printed) == tree(source.encode())


def test_reads_every_program_as_python_does(unparse):
    paths = [p for top in ("compiler", "tests", "docs") for p in (ROOT / top).rglob("*.dsl")]
    assert paths
    for path in paths:
        source = path.read_bytes()
        printed, accepted = unparse(source)
        if accepted:
            assert tree(printed) == tree(source), path
        else:
            assert b"# refused:" in source, f"{path}:{printed}"


def test_scopes_are_pythons(unparse):
    source = """
def f(a, *b, c=outer, **d):
    import p.q, r.s as t
    from u import v
    e: int
    g += 1
    for h, *i in j:
        k[l].m = [n + o for n in n for w in n if a]
    @decorator
    def inner(x=default):
        return lambda y: x + y + z + a + inner
"""
    printed, _ = unparse(source)
    (local, free), inner = re.findall(r"#scope (.*) /(.*)", printed)
    [table] = symtable.symtable(source, "input", "exec").get_children()
    assert sorted(local.split()) == sorted(table.get_locals())
    assert local.split()[:4] == ["a", "b", "c", "d"]
    assert free.split() == ["int", "j", "n", "o", "k", "l", "decorator", "default", "z"]
    assert inner == ("x", " z a inner")


@pytest.mark.parametrize("text", ["", " a ", "a\n\n    b\n      c\n    ", "\n  a\n   b\n\n  c\n"])
def test_docstrings_lose_their_margin(unparse, text):
    [cleaned] = re.findall(r"#doc (.*)", unparse(f"def f(): {text!r}")[0])
    assert ast.literal_eval(cleaned) == inspect.cleandoc(text).strip()


def test_jumps_stop_at_their_loop_or_function(unparse):
    source = """
def f():
    for a in b:
        if c: break
        elif d: continue
        if e:
            def g(): return
    while a:
        if b: return
"""
    assert re.findall(r"#jumps (\d)", unparse(source)[0]) == list("032044")


def read_error_cases():
    """Each case of errors.txt is some source, then `=> ` and its error."""
    text = (ROOT / "tests/syntax/errors.txt").read_text()
    return re.findall(r"(.*?)\n=> ([^\n]*)\n\n?", text, re.S)


@pytest.mark.parametrize(("source", "error"), read_error_cases())
def test_errors(unparse, source, error):
    assert unparse(source + "\n") == (error, False)


EXCESSES = {
    "brackets are nested": "(" * 100_000 + "1" + ")" * 100_000,
    "operations are nested": "1" + " + 1" * 200_000,
    "operations are nested more": "-" * 200_000 + "1",
    "operations are nested more than": "if a: pass\n" + "elif a: pass\n" * 50_000,
    "functions are nested": "lambda: " * 1000 + "1",
    "blocks are nested": "".join(" " * depth + "if a:\n" for depth in range(1000)),
    "larger than the limit of 16 MiB": "#" * 17_000_000,
    "too long to be a path": "import a" + ".a" * 100_000,
    "not UTF-8 text: it has the byte 0xE9": "# caf\xe9".encode("latin-1"),
    "not UTF-8 text: it has the byte 0x00": b"\x7fELF\x02\x01\x01\x00",
}


@pytest.mark.parametrize("message", EXCESSES)
def test_limits(unparse, message):
    printed, accepted = unparse(EXCESSES[message])
    assert not accepted
    assert message in printed


def test_long_flat_programs_are_accepted(unparse):
    assert unparse("x = [" + "1.5, " * 200_000 + "]\n" + "y = x + 1\n" * 50_000)[1]
    assert unparse("1" + " + 1" * 9000)[1]
