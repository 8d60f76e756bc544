"""What must never pass as `resolved`, or as a clean pick without a warning."""

import pytest

from backportbot.engine.checks import guards
from backportbot.engine.checks.double_keys import double_keys
from backportbot.engine.checks.origins import origin_of
from backportbot.engine.pick.apply import Picker
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import is_damaged, source_file
from tests.world import FILES, lines

# A text with two places, the branch's line, the fix's line, and the name that they share.
DOUBLES = {
    "a.json": ('{\n"x": {\n%s"m": 1,\n%s"z": 1\n}\n}\n', '"k": 1,\n', '"k": 2,\n', "k"),
    "a.yml": ("x:\n%s  m: 1\n%s", "  k: 1\n", "  'k': 2\n", "k"),
    "a.toml": ("[x]\n%sm = 1\n%s", "k = 1\n", '"k" = 2\n', "k"),
    "pyproject.toml": ('needs = [\n%s  "m",\n%s]\n', '  "Py_Yaml>=5",\n', '  "py-yaml==6",\n', "py-yaml"),
    "setup.cfg": ("[x]\nneeds =\n%s  m\n%s", "  k>=1\n", "  k>=2\n", "k"),
    "a.properties": ("%sm=1\n%s", "a.k=1\n", "a.k: 2\n", "a.k"),
    "requirements/dev.txt": ("%sm\n%s", "Django==4\n", "django[argon]>=5  # why\n", "django"),
    "go.mod": ("require (\n%s\tm v1\n)\n%s", "\ta.org/k v1\n", "require a.org/k v2\n", "a.org/k"),
    "Gemfile": ("group :a do\n%s  gem 'm'\nend\n%s", "  gem 'k', '1'\n", 'gem "k", "2"\n', "k"),
    "dict.py": ("def f():\n  return {\n%s  'm': 1,\n%s  }\n", "  'k': 1,\n", '  "k": 2,\n', "k"),
    "constant.py": ("%sM = 1\n%s", "K = 1\n", "K: int = 2\n", "K"),
    "import.py": ("%simport m\n%s", "from a import k\n", "from b import k\n", "k"),
    "a.ts": ("%slet m;\n%s", "const K = 1;\n", "export const K = 2;\n", "K"),
    "a.cjs": ("x = {\n%sm: 1,\n%s};\n", "k: 1,\n", "'k': 2,\n", "k"),
    "a.go": ("package a\nconst (\n%sM = 1\n)\n%s", "K = 1\n", "const K = 2\n", "K"),
    "a.h": ("%sint m;\n%s", "#define K 1\n", "#define K 2\n", "K"),
    "A.java": ("class A {\n%sint m;\n%s}\n", "final int K = 1;\n", "final int K = 2;\n", "K"),
    "method.java": ("class A {\n%sint m;\n%s}\n", "void k(int a) {}\n", "void k(int b) {}\n", "k(int)"),
    "function.c": ("%sint m;\n%s", "char *k(int a) {}\n", "char *k(int b) {}\n", "k(int)"),
    "local.c": ("void f() {\n%sint m;\n%s}\n", "int k;\n", "long k = 1;\n", "k"),
    "local.go": ("package a\nfunc f() {\n%sm()\n%s}\n", "k := a()\n", "k := b()\n", "k"),
    "a.rb": ("class A\n%sM = 1\n%send\n", "def self.k; 1; end\n", "def self.k; 2; end\n", "self.k"),
    "case.c": ("void f() { switch (a) {\n%scase 1: m();\n%s} }\n", "case K: a();\n", "case K: b();\n", "K"),
    "number.h": ("enum e {\n%sM = 1,\n%s};\n", "A = 2,\n", "B = 2,\n", "2 as a value"),
    "method.go": ("package a\n%svar m int\n%s", "func (s S) k() {}\n", "func (t *S) k() {}\n", "S.k"),
    "field.go": ("package a\ntype S struct {\n%sm int\n%s}\n", "k int\n", "k bool\n", "k"),
    "a.rs": ("%sfn m() {}\n%s", "fn k() { 1 }\n", "pub fn k() { 2 }\n", "k"),
    "method.js": ("class A {\n%sm() {}\n%s}\n", "k() { a() }\n", "k() { b() }\n", "k"),
    "decorated.py": ("%sM = 1\n%s", "@a\ndef k(): pass\n", "@b\ndef k(): pass\n", "k"),
    "CMakeLists.txt": ("%sproject(m)\n%s", "set(K 1)\n", "SET(K 2)\n", "K"),
    "pom.xml": ("<p><properties>\n%s<m>1</m>\n%s</properties></p>\n", "<k>1</k>\n", "<k>2</k>\n", "k"),
    "a.gradle": ("dependencies {\n%s  api 'm:m:1'\n%s}\n", "  api 'a:k:1'\n", '  api("a:k:2")\n', "a:k"),
    "a.proto": ("message A {\n%sint32 m = 1;\n%s}\n", "bool a = 2;\n", "bool b = 2;\n", "2 as a value"),
    "list.yml": ("%s- m\n%s", "- {name: K, value: 1}\n", "- {name: K, value: 2}\n", "K"),
    "latin.yml": ("# caf\udce9\n%sm: 1\n%s", "k: 1\n", "k: 2\n", "k"),
    "template.yml": ("{{- if .a }}\n%sm: {{ .m }}\n%s{{- end }}\n", "k: 1\n", "k: 2\n", "k"),
}
APART = {
    "a.json": ('[{\n%s"m": 1\n}, {\n%s"z": 1\n}]\n', '"k": 1,\n', '"k": 2,\n'),
    "a.toml": ("[[x]]\n%s[[x]]\n%s", "k = 1\n", "k = 2\n"),
    "requirements.txt": ("%sm\n%s", "k==1; python_version<'3'\n", "k==2; python_version>='3'\n"),
    "a.py": ("def f():\n%s  g()\n%s", "  k = 1\n", "  k = 2\n"),
    "A.java": ("class A {\n%sint m;\n%s}\n", "void k(int a) {}\n", "void k(long a) {}\n"),
    "pointer.cc": ("%sint m;\n%s", "void k(char a) {}\n", "void k(char *a) {}\n"),
    "const.cc": ("class A {\n%sint m;\n%s};\n", "int k() const {}\n", "int k() {}\n"),
    "pointee.cc": ("%sint m;\n%s", "void k(const char *a) {}\n", "void k(char *a) {}\n"),
    "a.proto": ("message A { // a\n%s}\nmessage B { // b\n%s}\n", "bool a = 1;\n", "bool b = 1;\n"),
    "option.proto": ("message A {\n%s%s}\n", "option (a).b = 1;\n", "bool c = 1;\n"),
    "a.cc": ("%sint m;\n%s", "TEST(A, one) {}\n", "TEST(A, two) {}\n"),
    "a.go": ("package a\n%svar m int\n%s", "func (s S) k() {}\n", "func (s T) k() {}\n"),
    "a.js": ("class A {\n%sm() {}\n%s}\n", "get k() {}\n", "set k(a) {}\n"),
    "CMakeLists.txt": ("%sproject(m)\n%s", "set(K a)\n", "set(K ${K} b)\n"),
}


def merged(path, text, own, fixed):
    return PickedFile(path, text % ("", ""), text % (own, ""), text % ("", fixed), text % (own, fixed))


@pytest.mark.parametrize("path", DOUBLES)
def test_a_second_value_is_doubted_unless_a_side_had_both(path):
    *parts, name = DOUBLES[path]
    file = merged(path, *parts)
    assert [doubt.finding for doubt in double_keys(file)] == [f"now has {name} twice."]
    assert not list(double_keys(file._replace(theirs=file.result + "\n")))


@pytest.mark.parametrize("path", APART)
def test_one_name_may_stand_in_two_places(path):
    assert not list(double_keys(merged(path, *APART[path])))


@pytest.mark.parametrize(("body", "damaged"), [("    return 3\n", False), ("return 3\n", True), ("    f(\n", True)])
def test_python_that_is_newer_than_the_bots_is_checked(body, damaged):
    head = "def first[T](items: list[T]):\n"
    assert is_damaged("a.py", *(f"{head}    return {n}\n" for n in range(3)), head + body) == damaged


def test_a_strict_parser_reads_nothing_of_a_file_that_it_refuses():
    assert not source_file("a.yml", "{{- if x }}\na: [\n").is_readable_at([1])


# A text with a place; what stands there on the branch, on the trunk, and after the fix; and the status.
SEAMS = [
    ("a.py", 'A = [\n  "x",\n%s]\n', '  "y"\n', '  "y",\n  "z",\n', '  "y",\n  "z",\n  "fix",\n', "suggested"),
    ("a.py", 'A = [\n  "x",\n%s]\n', '  "y",\n', '  "y",\n  "z",\n', '  "y",\n  "z",\n  "fix",\n', "resolved"),
    ("a.sh", "run \\\n%sup\n", " -b\n", " -b \\\n -c\n", " -b \\\n -f \\\n -c\n", "suggested"),
    ("a.c", "void f() {\n  a();\n%s  b();\n}\n", "  if (x)\n", "  t();\n", "  t();\n  fix();\n", "suggested"),
    ("a.ini", "[a]\nx = 1\n%s[c]\n", "", "[b]\ny = 2\n", "[b]\ny = 2\nfix = 3\n", "suggested"),
    ("a.ini", "[a]\nx = 1\n%s[c]\n", "", "y = 2\n", "y = 2\nfix = 3\n", "resolved"),
    ("a.py", "if a:\n  b()\n%sz()\n", "", "if c:\n  d()\n", "if c:\n  d()\nelse:\n  fix()\n", "suggested"),
    ("a.gradle", "use 'a:1'\nuse 'b:1'\n%suse 'z:1'\n", "use 'k:1'\n", "", "use 'k:2'\n", "suggested"),
    ("a.gradle", "use 'a:1'\nuse 'b:1'\n%suse 'z:1'\n", "use 'k:1'\n", "", "use 'm:1'\n", "resolved"),
    ("a.js", "ask();\nbind();\n%swait();\n", "free();\n", "", "use();\n", "suggested"),
]


@pytest.mark.parametrize(("path", "text", "own", "before", "after", "status"), SEAMS)
def test_a_line_must_mean_what_it_did_among_its_new_neighbours(histories, path, text, own, before, after, status):
    start, branch, trunk, fix = ({path: text % part} for part in ("", own, before, after))
    assert histories.play(start, branch=[branch], trunk=[trunk], fix=fix)[0] == status


@pytest.mark.parametrize(
    ("path", "text", "status"),
    [
        ("a.py", "x = 1\nB|@skip\nf|def f(a):\nF|def f(a, b):\n    pass", "resolved"),
        ("a.py", "x = 1\nF|@skip\nb|def f(a):\nB|def f(a, b):\n    pass", "resolved"),
        ("a.ini", "b|[py38]\nB|[py37]\nf|x = 1\nF|x = 2\ny = 1", "resolved"),
        ("a.c", "void f() {\nB|/*\n  a();\n  b();\nT|  t();\nF|  a(1);\n  c();\nB|*/\n}", "suggested"),
        ("a.c", "void f() {\nB|/*\nf|  a();\nF|  a(1);\n  c();\nB|*/\n}", "suggested"),
        ("a.py", "B|'''\na()\nb()\nT|t()\nF|a(1)\nc()\nB|'''", "suggested"),
        ("a.c", "void f() {\n/*\n  a();\nT|  t();\nF|  a(1);\n  c();\n*/\n}", "resolved"),
        ("a.h", "enum e {\n  A,\nT|  T,\nF|  FIX,\n  Z\n};", "suggested"),
        ("a.h", "enum e {\n  A,\nF|  FIX,\nT|  T,\n  Z\n};", "resolved"),
        ("a.h", "enum e {\n  A,\nT|  T,\nF|  FIX = 7,\n  Z\n};", "resolved"),
        ("a.go", "package a\nconst (\n  A = iota\nT|  T\nF|  Fix\n)", "suggested"),
        ("a.ts", "enum E {\n  A,\nT|  T,\nF|  Fix,\n}", "suggested"),
    ],
)
def test_a_resolved_line_is_read_as_the_trunks_is(histories, path, text, status):
    start, branch, trunk, fix = ({path: version} for version in versions(text))
    assert histories.play(start, branch=[branch], trunk=[trunk], fix=fix)[0] == status


def test_new_lines_end_as_the_branchs_do(histories):
    played = histories.play({"a.c": "a();\r\n"}, trunk=[{"a.c": "a();\n"}], fix={"a.c": "a();\nb();\n"})
    assert played == ("resolved", {"a.c": "a();\r\nb();\r\n"})


def warnings_of(histories, start, own, *trunk):
    fork = histories.commit(None, start)
    tip, fix = histories.commit(fork, own), histories.chain(fork, *trunk)
    step = Picker(histories.repository).apply(fix, histories.repository.snapshot(tip))
    assert not step.conflicts
    return guards.name_warnings(histories.repository, step), fix, tip


CLASS = "class A:\n    def keep(self):\n        pass\n"
METHOD = "    def drain(self):\n        pass\n"
CALLED = "class A:\n    def %s(self%s): pass\n"
NAMESAKES = {"m.py": CALLED % ("put_all", ", b"), "n.py": CALLED % ("put_all", "")}
JAVA = "class M {\n  static int f(%s) {}\n}\n"
CONSTRUCTOR = "class A:\n    def __init__(\n        self,\n%s    ): pass\n"
# The file, before and after the fix; a file of the branch's; and whether that one is left stranded.
REMOVALS = [
    ("m.py", "LIMIT = 1\nA = 1\n", "A = 1\n", "u.py", "from m import LIMIT\n", True),
    ("m.py", "LIMIT = 1\nA = 1\n", "A = 1  # no LIMIT\n", "u.py", "import m\nprint(m.LIMIT)\n", True),
    ("m.py", "LIMIT = 1\nA = 1\n", None, "u.py", "from m import LIMIT\n", True),
    ("m.py", "LIMIT = 1\nA = 1\n", "A = 1\n", "u.py", "from other import LIMIT\n", False),
    ("m.py", "LIMIT = 1\nA = 1\n", "from n import LIMIT\nA = 1\n", "u.py", "from m import LIMIT\n", False),
    ("m.py", CLASS + METHOD, CLASS, "u.py", "def f(a):\n    a.drain()\n", True),
    ("m.py", CLASS + METHOD, CLASS, "u.py", f"class B:\n{METHOD}B().drain()\n", False),
    ("m.go", "package a\nconst limit = 1\n", "package a\n", "u.go", "package a\nvar x = limit\n", True),
    ("m.h", "#define LIMIT 1\nint a;\n", "int a;\n", "u.c", '#include "m.h"\nint x = LIMIT;\n', True),
    ("M.java", "class M {\nvoid drain() {}\n}\n", "class M {\n}\n", "U.java", "class U { int a = m.drain(); }\n", True),
    ("E.java", "enum E {\nOLD,\nA\n}\n", "enum E {\nA\n}\n", "U.java", "class U { E e = E.OLD; }\n", True),
    ("e.rs", "enum E {\nOld,\nA,\n}\n", "enum E {\nA,\n}\n", "u.rs", "fn f() { E::Old }\n", True),
    ("m.js", "exports.old = 1;\nexports.a = 1;\n", "exports.a = 1;\n", "u.js", "require('./m').old;\n", True),
    ("m.h", "#include <a.h>\n", None, "u.c", '#include "m.h"\n', True),
    ("m.h", "#include <a.h>\n", {"m.h": None, "m.h.in": "\n"}, "u.c", '#include "m.h"\n', False),
    ("p/m.py", "import os\n", None, "p/u.py", "from . import m\n", True),
    ("m.py", "def f(a): pass\n", "def f(a, b): pass\n", "u.py", "import m\nm.f(1)\n", True),
    ("m.py", "def f(a): pass\n", "def f(a, b=1): pass\n", "u.py", "import m\nm.f(1)\n", False),
    ("m.py", "def f(a, b=1): pass\n", "def f(a): pass\n", "u.py", "import m\nm.f(1)\n", False),
    ("m.py", "def f(a): pass\n", "def f(a, b): pass\n", "u.py", "from other import f\nf(1)\n", False),
    ("m.py", CALLED % ("put_all", ""), CALLED % ("put_all", ", b"), "u.py", "x.put_all()\n", True),
    (
        "m.py",
        CALLED % ("put_all", ""),
        NAMESAKES,
        "u.py",
        "x.put_all()\n",
        False,
    ),
    ("m.py", CALLED % ("close", ""), CALLED % ("close", ", b"), "u.py", "x.close()\n", False),
    ("M.java", JAVA % "", JAVA % "int a", "U.java", "class U { int a = M.f(); }\n", True),
    ("m.py", CONSTRUCTOR % "", CONSTRUCTOR % "        b,\n", "u.py", "from m import A\nA()\n", True),
    ("m.h", "int f(int a, int b);\n", "int f(int b, int a);\n", "u.c", '#include "m.h"\nint x = f(1, 2);\n', True),
    ("m.go", "package a\nfunc f() {}\n", "package a\nfunc f(a int) {}\n", "u.go", "package a\nvar x = f()\n", True),
    ("m.go", "package a\n", "package a\nfunc f() {}\n", "u.go", "package a\nfunc f() {}\n", True),
    ("m.go", "package a\n", "package a\nfunc f() {}\n", "u.go", "package a\nfunc (s S) f() {}\n", False),
    ("m_linux.go", "package a\n", "package a\nfunc f() {}\n", "m_darwin.go", "package a\nfunc f() {}\n", False),
]


@pytest.mark.parametrize(("home", "before", "after", "user", "text", "is_stranded"), REMOVALS)
def test_a_changed_definition_that_another_file_uses(histories, home, before, after, user, text, is_stranded):
    fix = after if isinstance(after, dict) else {home: after}
    doubts, _, _ = warnings_of(histories, {home: before, "x": "x\n"}, {user: text}, fix)
    assert [user in doubt.text for doubt in doubts] == [True] * is_stranded


def versions(text):
    """The fork's, the branch's, the trunk's and the fix's. `B|`, `T|` and `F|` add a line; `b|` and `f|` remove it."""
    rows = [line.rpartition("|")[::2] for line in text.split("\n")]
    kept = (("", "b", "f"), ("", "B", "f"), ("", "b", "T", "f"), ("", "b", "T", "F"))
    return ["".join(f"{line}\n" for mark, line in rows if mark in marks) for marks in kept]


GO = "package a\n%s\n\nfunc f() {\n%s\n}\n\n%s"
TWO_CLASSES = "class B:\n  k = 0\nclass A%s:\n  def f(self):\n%s"
# Merges that git calls clean, and a part of their one warning.
CLEAN = [
    (
        "a.go",
        GO % ('T|import "os"', "F|os.Exit(1)", "T|var x = os.Args"),
        "uses os, which it imports only",
    ),
    ("a.go", GO % ('import "os"', "f|os.Exit(1)", "T|var x = os.Args"), "imports os, which nothing in it uses"),
    ("a.go", GO % ('import "os"', "f|os.Exit(1)", "var x = os.Args\nB|var y = 1"), None),
    ("a.go", GO % ('import "os"', "f|os.Exit(1)", "B|func g(all ...os.File) {}"), None),
    ("a.go", GO % ('import "os"', "f|os.Exit(1)", "B|var y = os.\nB|  Args"), None),
    ("a.py", "def f():\nf|  n = 1\n  a()\nB|  match x:\nB|    case [n]: b(n)", None),
    ("a.py", "def f():\nf|  n = 1\n  a()\nB|  match x:\nB|    case P(a=n): b(n)", None),
    ("a.c", "void f() {\nif (a) {\nB|  free(p);\n  return;\n}\nif (b) {\nF|  free(p);\n  return;\n}\n}", None),
    ("a.py", "T|c().symlink_to(1)\nc()\nF|c().symlink_to(2)", None),
    ("a.py", "T|c.is_linked = True\nc()\nF|c(c.is_linked)", "uses is_linked, which the branch lacks"),
    ("a.yml", "T|a: ${{ repo.full_name }}\nb: 1\nF|c: ${{ repo.full_name }}", None),
    ("a.yml", "T|full_name: 1\nb: 1\nF|c: ${{ env.full_name }}", "uses full_name, which the branch lacks"),
    ("a.yml", "B|a: &x 1\nb: 1\nF|c: &x 2", None),
    ("a.py", "f|import time\nF|# no time\n\nB|time.time()", "uses time, whose import"),
    ("a.py", "T|import time\n# in time\n\nF|time.time()", "uses time, which it imports only"),
    ("a.py", "def g(n): pass\ndef f():\nf|  n = 1\n  a()\nB|  b(n)", "uses n, whose import or definition"),
    ("a.py", "n = 2\ndef f():\nf|  n = 1\n  a()\nB|  b(n)", None),
    ("a.c", "void g() { out:; }\nvoid f() {\nF|goto out;\na();\nT|out:\nb();\n}", "uses out, which is not in scope"),
    ("a.c", "void f() {\nF|goto out;\na();\nout:\nb();\nB|c();\n}", None),
    ("a.c", "void f() {\nB|free(p);\na();\nF|free(p);\n}", "repeats a line"),
    ("a.c", "void f() {\nB|free(p);\n}\nvoid g() {\nF|free(p);\n}", None),
    ("a.py", "b|for x in a:\nB|with a as x:\n  b()\nF|  continue", "no longer parses"),
    ("a.yml", "T|a: &a 1\nb: 1\nF|c: *a", "no longer parses"),
    ("a.c", "f|static int os(void) {}\nint a;\nB|int b = os();", "uses os, whose"),
    ("a.py", TWO_CLASSES % ("", "T|    self.k = 1\n    g()\nF|    g(self.k)"), "uses k, which its class lacks"),
    ("a.py", TWO_CLASSES % ("", "f|    self.k = 1\n    g()\nB|    g(self.k)"), "uses k, which its class lacks"),
    ("a.py", TWO_CLASSES % ("(B)", "T|    self.k = 1\n    g()\nF|    g(self.k)"), None),
    ("a.py", TWO_CLASSES % ("(C)", "T|    self.k = 1\n    g()\nF|    g(self.k)\nclass C(B): pass"), None),
    ("a.py", "class A:\nT|  k = 0\n  def f(self):\nF|    g(self.k)\n    g()\nclass B(A):\n  k = 1", None),
]


@pytest.mark.parametrize(("path", "text", "warning"), CLEAN)
def test_a_clean_merge_whose_sides_do_not_agree(histories, path, text, warning):
    other = {"other/a.go": 'package other\nimport "os"\nvar x = os.Args\n'}
    start, *changes = ({path: version} for version in versions(text))
    doubts, _, _ = warnings_of(histories, start | other, *changes)
    assert [warning in doubt.text for doubt in doubts] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("own", "new", "shared"),
    [
        ({"a.py": 'down_revision = "ab12"\n'}, {"b.py": 'down_revision = "ab12"\n'}, "its parent ab12"),
        ({"a.py": 'down_revision = "ab12"\n'}, {"b.py": 'down_revision = "cd34"\n'}, None),
        ({"V2__a.sql": "a\n"}, {"V2__b.sql": "b\n"}, "its number 2"),
        ({"2024_01_02_a.php": "a\n"}, {"2024_03_04_b.php": "b\n"}, None),
        ({"2_guide.md": "a\n"}, {"2_plugins.md": "b\n"}, None),
        ({"V2_1__a.sql": "a\n"}, {"V2_2__b.sql": "b\n"}, None),
    ],
)
def test_a_migration_may_not_take_the_place_of_the_branchs_own(histories, own, new, shared):
    own, new = ({f"migrations/{name}": text for name, text in files.items()} for files in (own, new))
    doubts, _, _ = warnings_of(histories, {"x": "x\n"}, own, new)
    assert [shared in doubt.text for doubt in doubts] == ([True] if shared else [])


DJANGO = "class Migration:\n    dependencies = [\n        ('shop', '0002_coupons'),\n    ]\n"
MIGRATIONS = [
    ({"shop/migrations/0002_coupons.py": "a = 1\n"}, {"shop/migrations/0003_totals.py": DJANGO}),
    ({"shop/migrations/0002_coupons.py": "a = 1\n"}, {"cart/migrations/0007_totals.py": DJANGO}),
    ({"v/one.py": "revision: str = 'ab12'\n"}, {"v/two.py": "down_revision: str | None = 'ab12'\n"}),
]


@pytest.mark.parametrize(("parent", "child"), MIGRATIONS)
def test_a_migration_needs_the_commit_that_brought_its_parent(histories, parent, child):
    (doubt,), fix, tip = warnings_of(histories, {"x": "x\n"}, {"y": "y\n"}, parent, child)
    assert origin_of(histories.repository, doubt.need, doubt.path, fix, tip).id == fix.parents[0]
    assert not warnings_of(histories, {"x": "x\n"}, parent, parent, child)[0]


@pytest.mark.parametrize(
    ("message", "later", "status"),
    [
        ("Go on", {"l3": "mended"}, "suggested"),
        ("Go on after {}", {"l3": "adapted", "l8": "x"}, "resolved"),
        ("Add what the backport forgot\n\nFixes: {}", {"l3": "adapted", "l8": "x"}, "suggested"),
    ],
)
def test_a_sibling_counts_only_while_its_lines_stand(empty, message, later, status):
    world = empty.start(branches=("v1.1", "v1.2"))
    world.clash("a", "v1.1"), world.clash("a", "v1.2")
    fix = world.fix()
    picked = f"Fix a\n\n(cherry picked from commit {world.repo.tip('main')})"
    sibling = world.commit("v1.2", picked, {"a.txt": lines("a", l3="adapted fixed")})
    world.commit("v1.2", message.format(sibling), {"a.txt": lines("a", **later).replace("adapted", "adapted fixed")})
    assert world.pick(fix, "--dry-run", to="v1.1").row["status"] == status


def test_a_commit_names_the_code_that_it_drops_and_is_still_the_bots_own(empty):
    world = empty.start(FILES)
    world.merged("Add a module", {"new.c": lines("new")})
    fix = world.merged("Fix both", {"a.txt": lines("a", l3="fixed"), "new.c": lines("new", l3="fixed")})
    first = world.pick(fix, "--local").row
    world.commit("rel", "Go on", {"b.txt": lines("b", l3="other")})
    assert world.pick(fix, "--local").row["status"] == first["status"] == "suggested"
    assert "Backport-drops-edits-to: new.c\n" in world.repo.git(
        "log", "-1", "--format=%B", world.pick(fix).row["commit"]
    )


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("README.rst", "> py -m venv %s\n> %s/activate\n", "env", ".venv"),
        ("build.sh", "mkdir %s\ncp app %s/\n", "out", "dist"),
        ("ci.yml", "upload: %s\ndownload: %s\n", "wheels", "packages"),
    ],
)
@pytest.mark.parametrize("finishes_it", [True, False])
def test_a_fix_that_finishes_a_renaming_which_the_branch_lacks(empty, path, text, old, new, finishes_it):
    world = empty.start({path: text % (old, old)})
    world.commit("main", "Rename", {path: text % (new, old)})
    fix = world.merged("Fix a typo", {path: text % (new, new if finishes_it else "other")})
    assert world.pick(fix, "--local").statuses == ["suggested" if finishes_it else "resolved"]
