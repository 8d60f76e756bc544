"""What each language's profile finds in a file."""

from typing import NamedTuple

import pytest

from backportbot.engine.diff.text import names_in
from backportbot.engine.resolve import by_syntax
from backportbot.engine.source.file import is_damaged, source_file
from backportbot.engine.source.languages import LANGUAGES, language_of, plain


class Sample(NamedTuple):
    """Each has a function `run`, in which the marked line uses `size`, `total`, `LIMIT` and `helper`."""

    text: str
    imports: list  # module, member and bound name of each
    declared: str  # besides `run` and `LIMIT`


C = """#include "a/b.h"
  # include <stdio.h>
#define LIMIT 3
typedef struct box { int width; } box_t;
enum { RED };
int proto(int hidden);
int run(int size) {
  int *total = 0;
  return helper(size, total, LIMIT, "ghost"); // HERE
}
"""
SCRIPT = """import Main, { one, two as other } from "./a";
import * as all from 'b';
import "c";
const LIMIT = 3;
class Box { open(hidden) {} }
function run(size) {
  const { total } = Main;
  return helper(size, total, LIMIT, "ghost"); // HERE
}
"""
SCRIPT_IMPORTS = [
    ("./a", None, "Main"),
    ("./a", "one", "one"),
    ("./a", "two", "other"),
    ("b", None, "all"),
    ("c", None, None),
]
TYPES = "interface Shape { area(hidden: number): void }\ntype Id = string;\nenum Color { Red }\n"
TYPED = SCRIPT.replace("(size)", "(size?: Id)") + TYPES
INCLUDES = [("a/b.h", None, None), ("stdio.h", None, None)]
SAMPLES = {
    "x.c": Sample(C, INCLUDES, "box box_t width RED proto"),
    "x.cc": Sample(C + "namespace n { class Box { void open(int &hidden); }; }\n", INCLUDES, "n Box open proto"),
    "x.go": Sample(
        """package p
import "fmt"
import (
	y "gopkg.in/yaml.v3"
	"example.org/go-units/v2"
)
const LIMIT = 3
type Box struct { width int }
func run(size int) int {
	total, hidden := 0, 1
	return helper(size, total, LIMIT, "ghost") // HERE
}
""",
        [("fmt", None, "fmt"), ("gopkg.in/yaml.v3", None, "y"), ("example.org/go-units/v2", None, "units")],
        "Box width y",
    ),
    "X.java": Sample(
        """import java.util.List;
import java.io.*;
class Box {
  static int LIMIT = 3;
  int run(int size) {
    int total = 0, hidden;
    return helper(size, total, LIMIT, "ghost"); // HERE
  }
}
""",
        [("java.util", "List", "List"), ("java.io", "*", "*")],
        "Box List",
    ),
    "x.js": Sample(SCRIPT, SCRIPT_IMPORTS, "Main one other all Box open"),
    "x.ts": Sample(TYPED, SCRIPT_IMPORTS, "Main one other all Box open Shape area Id Color Red"),
    "x.tsx": Sample(TYPED + "const View = () => <Box a={1} />;\n", SCRIPT_IMPORTS, "Box Shape View"),
    "x.py": Sample(
        """import os.path, sys as system
from . import (one,
    two as other)
LIMIT = 3
class Box:
    def open(self, *hidden):
        import json
        self.width = 1
def run(size=0):
    total, _ = 0, 1
    return helper(size, total, LIMIT, "ghost")  # HERE
""",
        [("os.path", None, "os.path"), ("sys", None, "system"), (".", "one", "one"), (".", "two", "other")],
        "os system one other Box open width",
    ),
    "x.rb": Sample(
        """require "a/b"
require_relative 'c'
LIMIT = 3
module Shapes
  class Box
    attr_reader :height
    def self.empty?(*hidden)
      require "late"
      @width = 1
    end
  end
end
def run(size: 0)
  total, _ = 0, 1
  helper(size, total, LIMIT, "ghost") # HERE
end
""",
        [("a/b", None, None), ("c", None, None)],
        "Shapes Box height empty width",
    ),
    "x.rs": Sample(
        """use std::io::Read;
use std::fmt::{Debug, Display};
const LIMIT: u8 = 3;
struct Shape { width: u8 }
fn run(size: u8) -> u8 {
    let (mut total, hidden) = (0, 1);
    helper(size, total, LIMIT, "ghost") // HERE
}
""",
        [("std::io", "Read", "Read"), ("std::fmt", "Debug", "Debug"), ("std::fmt", "Display", "Display")],
        "Read Debug Shape width",
    ),
}
every_language = pytest.mark.parametrize("path", SAMPLES)


def sample(path):
    text = SAMPLES[path].text
    return source_file(path, text), text[: text.index("HERE")].count("\n")


def test_every_language_with_names_has_a_sample():
    assert set(map(language_of, SAMPLES)) == {language for language in LANGUAGES if language.names}


@every_language
def test_what_a_file_declares_is_no_local_no_use_and_no_string(path):
    source, _ = sample(path)
    wanted = {"run", "LIMIT", *SAMPLES[path].declared.split()}
    declared = set(filter(source.declares, names_in(source.text)))
    assert wanted <= declared
    assert not declared & {"size", "total", "hidden", "helper", "ghost", "HERE"}
    assert [source.defines(name) for name in ("size", "total", "hidden", "helper")] == [True, True, True, False]


@every_language
def test_uses_know_whether_they_are_local(path):
    source, row = sample(path)
    uses = [(use.text, source.is_local(use)) for use in source.uses_on([row])]
    assert uses == [("helper", False), ("size", True), ("total", True), ("LIMIT", False)]


@every_language
def test_the_function_around_a_row(path):
    source, row = sample(path)
    assert [source.function_at(row), source.function_at(0)] == ["run", None]
    assert [len(source.locals_named(name, "run")) for name in ("size", "LIMIT")] == [1, 0]


@every_language
def test_imports(path):
    assert [each.key for each in sample(path)[0].imports] == SAMPLES[path].imports


@every_language
def test_a_merge_is_damaged_only_by_errors_that_neither_side_had(path):
    whole = SAMPLES[path].text
    broken = whole.replace('"ghost")', '"ghost"')
    assert source_file(path, whole).error_count == 0
    assert is_damaged(path, whole, whole, whole, broken)
    assert not is_damaged(path, whole, broken, whole, broken)


@every_language
def test_edits_of_one_line_merge_by_structure(path):
    base = SAMPLES[path].text
    ours, theirs = base.replace("helper(", "helper(0, "), base.replace('"ghost")', '"ghost", 1)')
    assert by_syntax.merge(path, base, ours, theirs) == ours.replace('"ghost")', '"ghost", 1)')


@pytest.mark.parametrize(
    ("path", "text", "guarded"),
    [
        ("x.py", "import a\ntry:\n    import b\nexcept E:\n    pass\n", [False, True]),
        ("x.rb", "require 'a'\nbegin\n  require 'b'\nrescue LoadError\nend\nrequire 'c' if x\n", [False, True, True]),
    ],
)
def test_an_import_under_a_condition_is_guarded(path, text, guarded):
    assert [each.is_guarded for each in source_file(path, text).imports] == guarded


@pytest.mark.parametrize(
    ("path", "text", "is_local"),
    [
        ("x.c", "void f() {\n  { int a; }\n  a;\n}\n", False),
        ("x.c", "void f() {\n  int b;\n  a;\n  int a;\n}\n", False),
        ("x.go", "func f() {\n  if a := 1; b {\n  _ = a\n}}\n", True),
        ("x.py", "def f():\n    if b: a = 1\n    a\n", True),
        ("x.py", "def f():\n    def g(a): pass\n    a\n", False),
        ("x.rb", "def f\n  b.each { |a| 1 }\n  a\nend\n", False),
        ("x.rb", "def f\n  @a = 1\n  a\nend\n", False),
    ],
)
def test_a_local_is_seen_only_in_its_scope(path, text, is_local):
    source = source_file(path, text)
    assert [source.is_local(use) for use in source.uses_on([2]) if use.text == "a"] == [is_local]


@pytest.mark.parametrize(
    ("line", "name", "starts_one"),
    [
        ("async def fetch(url):", "fetch", True),
        ("func (s *Server) Close() error {", "Close", True),
        ("proc wait_for {a b} {", "wait_for", True),
        ("macro(add_thing name)", "add_thing", True),
        ("static int count(void) {", "count", True),
        ("    count(1)", "count", False),
        ("int count(void);", None, False),
        ("if (ready) {", None, False),
        ("const char **names_of(struct list *all)", "names_of", False),
        (f" {'*' * 75}/", None, False),
    ],
)
def test_a_definition_is_told_by_its_look_without_a_grammar(line, name, starts_one):
    assert (plain.defined_name(line), plain.starts_definition(line)) == (name, starts_one)


def test_a_file_without_a_grammar_is_read_by_its_indentation():
    source = source_file("x.tcl", "proc run {} {\n    if {1} {\n        helper\n    }\n}\n")
    assert (source.function_at(2), source.declares("run"), source.declares("helper")) == ("run", True, False)
    assert (source.error_count, source.imports, source.uses_on([2])) == (0, [], [])


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", "def f(self, id):\n    for _ in go: \n        if len(id) is True: return None\n", "f go id"),
        ("a.py", "match = type(x)  # the buffer\n", "buffer match x"),
        ("a.c", 'static int f(void) { if (p == NULL) goto out; return sizeof("key"); }', "f key out p"),
        ("a.cpp", "template <typename T> auto f() { using namespace std; return nullptr; }", "T f"),
        ("a.go", "package p\nfunc f() error { defer g(len(s)); return nil }", "f g p s"),
        ("a.rs", "pub fn f(&mut self) -> Option<u8> { match x { _ => Some(y) } }", "f x y"),
        ("a.java", "public final class A { void f() { if (this instanceof B) throw null; } }", "A B f"),
        ("a.js", "async function f() { const x = await g(undefined); }", "f g x"),
        ("a.ts", "export interface A { readonly b: number }", "A b"),
        ("a.rb", "def f\n  raise E unless x.nil\n  yield\nend\n", "E f nil x"),
        ("a.sh", 'if [ "$X" ]; then echo y; fi', "X y"),
        ("Makefile", "ifeq ($(X),y)\nendif\n", "X y"),
        ("CMakeLists.txt", "IF(NOT X)\nSET(Y ON)\nendif()", "X Y"),
        ("a.yml", "if: true\nkey: null", "key"),
        ("a.pyx", "def f():\n    if x: return True", "f x"),
    ],
)
def test_a_languages_own_words_name_nothing(path, text, names):
    assert sorted(word for word in names_in(text) if not source_file(path, text).is_vocabulary(word)) == names.split()
