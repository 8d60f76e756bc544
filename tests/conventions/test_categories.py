import pytest
from pathspec import PathSpec

from backportbot import config
from backportbot.changes.categorising import line_signs
from backportbot.changes.categorising.evidence import CategoryEvidence, Described
from backportbot.conventions.categories import path_matches

ARCH = "arch-dispatch"


def judged(title, files, message="", settings=""):
    """What it is about, and what it is tested for. `files` are paths, or paths with their changed lines."""
    diffs = dict.fromkeys(files.split(), "+run();") if isinstance(files, str) else files
    evidence = CategoryEvidence(config.load(settings.encode()), Described(title, message, [], list(diffs)))
    signs = {path: line_signs.read(lines.split("\n")) for path, lines in diffs.items()}
    about = evidence.about({path: signs[path] for path in evidence.deciding_files()})
    assert about == evidence.about(signs)
    return about, evidence.tested_for(signs)


@pytest.mark.parametrize(
    ("title", "files", "about", "also_tested"),
    [
        ("Fix loading for compute capability 8.0", "tools/load.cpp", [ARCH], []),
        ("Add option to build with shared c runtime", "CMakeLists.txt", ["crt", "build"], []),
        ("[RUNTIME][CRT] A scalar has no dimensions", "src/array.c", ["crt"], []),
        ("BLD: mend the ARM kernels", "src/a.c", [ARCH, "build"], []),
        ("fix(build): quote the prefix", "tools/go.sh", ["build"], []),
        ("Silence a GCC warning", "src/a.c", ["build"], []),
        ("Explain installing on ARM", "docs/install.rst CHANGES/1.doc.rst", ["docs"], [ARCH]),
        ("Add a queue", "CMakeLists.txt src/queue.c src/queue.h docs/queue.md", [], ["build", "docs"]),
        ("Bump version to 1.2", "pyproject.toml", [], ["build"]),
        ("Fix event dispatch", "app/dispatcher.py", [], []),
        ("Fix the docker rebuilder's secret", "src/concrete.c CHANGES/1.bugfix.rst", [], []),
        ("Run on arm64", ".github/workflows/ci.yml", [], [ARCH]),
        ("Fix a crash", {"src/a.c": "+#ifdef __aarch64__\n+sync();\n+#endif"}, [ARCH], []),
        ("Add a sum", {"src/a.c": "+_mm_add_ps(a, b);" + "\n+step();" * 30}, [], [ARCH]),
        ("Fix a typo", {"a.c": "-run(); // teh end\n+run(); // the end"}, ["docs"], []),
        ("Fix a typo", {"a.py": "-size = lne(a)\n+size = len(a)"}, [], []),
        ("Fix a typo", {"CMakeLists.txt": "-  COMMAND tset all\n+  COMMAND test all"}, ["build"], []),
        ("Fix a typo", {"tools/go.sh": "-rm -r biuld\n+rm -r build"}, [], []),
        ("Fix a typo", {"tools/go.sh": "-# teh end\n+# the end"}, ["docs"], []),
        ("Fix build if threads are off", "src/a.c", ["build"], []),
        ("Fix compilation without zlib", "src/a.c", ["build"], []),
        ("Fix static plugin loader build", "src/a.c", ["build"], []),
        ("Link the MSVC run-time statically", "CMakeLists.txt", ["crt", "build"], []),
        ("Free with the same C run-time", "src/a.c", ["crt"], []),
        ("Explain the levels", "pack.1 src/pack-tool.8.in", ["docs"], []),
        ("Add a sample", "data/libz.so.1 data/v1.2", [], []),
    ],
)
def test_built_in_categories(title, files, about, also_tested):
    found, tested = judged(title, files)
    assert (found, set(tested)) == (about, {*about, *also_tested})


def test_one_build_file_among_many_is_still_tested():
    files = "a.c CMakeLists.txt " + " ".join(f"src/{number}.c" for number in range(300))
    assert judged("Add a backend", files) == ([], ["build"])


def test_the_message_counts_but_not_the_subjects_of_a_squash():
    assert judged("Fix a crash", "a.c b.c", "On ARM the load is unaligned. Only ARMv7 traps.")[0] == [ARCH]
    assert judged("Fix a crash", "a.c b.c", "* try on ARM\n* mend ARMv7")[0] == []


@pytest.mark.parametrize(
    ("settings", "title", "files", "about"),
    [
        ('[categories.ops]\npaths = ["ops/"]', "Add it", "ops/a.c b.c c.c", ["ops"]),
        ('[categories.build]\npaths = ["*.txt"]', "Add it", "CMakeLists.txt b.c c.c", ["build"]),
        ("[categories.build]\npaths = []", "Add it", "Makefile", []),
        ("[categories.build]\npaths = []", "BLD: add it", "a.c", ["build"]),
        ('[categories.crt]\ntitle_words = ["heap"]', "Explain the heap", "a.md", ["crt", "docs"]),
        ('[categories.crt]\ntitle_words = ["heap"]', "Run on musl", "a.c", []),
        ("[categories.build]\nenabled = false", "BLD: add it", "Makefile", []),
    ],
)
def test_a_configured_key_matches_as_written(settings, title, files, about):
    assert judged(title, files, settings=settings) == (about, about)


@pytest.mark.parametrize(
    "patterns",
    ["", "*", "NEWS*", "*.[ch]", "[nm]ews", "docs/ !docs/news", "!news", "**/d?cs/**", r"\#x n\ews", "ä*", "/1"],
)
def test_paths_match_as_in_a_gitignore_file(patterns):
    paths = ["news", "News.md", "a.c", "docs/news", "x/docs/y", "#x", "Ärger", "1/2", "src/1"]
    spec = PathSpec.from_lines("gitignore", patterns.casefold().split())
    matched = [path for path in paths if path_matches(path, tuple(patterns.split()))]
    assert matched == [path for path in paths if spec.match_file(path.casefold())]
