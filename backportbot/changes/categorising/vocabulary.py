"""The words and paths that speak for each built-in category."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.prefixes import Kind


class Vocabulary(NamedTuple):
    name: str
    has_path: Callable[[str], bool]
    plain_words: re.Pattern[str]  # enough in a title
    hints: re.Pattern[str]  # these have other meanings too, and need a second sign
    prefix: Kind | None = None  # the title prefix that declares it


def _words(*choices: str) -> re.Pattern[str]:
    """For text in lower case. Underscores part words, so that `arm` is found in `debug_arm`."""
    return compiled_on_use(rf"(?<![a-z0-9])(?=[-a-z0-9])(?:{'|'.join(choices)})(?![a-z0-9])")


def _paths(*, folders: str, files: str) -> Callable[[str], bool]:
    """Whole names, in lower case. One expression is many times quicker than a list of gitignore-style patterns."""
    folder_name, file_name = compiled_on_use(folders), compiled_on_use(files)

    @cache
    def is_within(folder: str) -> bool:
        return any(map(folder_name.fullmatch, folder.split("/")))

    @cache
    def matches(path: str) -> bool:
        folder, _, name = path.casefold().rpartition("/")
        return is_within(folder) or bool(file_name.fullmatch(name))

    return matches


is_ci = _paths(
    folders=r"\.?ci|\.github|\.circleci", files=r"jenkinsfile[^/]*|\.?(?:travis|gitlab-ci|appveyor|cirrus)\.\w+"
)
# These have no block comments or docstrings, so every line that is not marked as a comment is code.
has_only_line_comments = _paths(
    folders=r"(?!)",
    files=r"cmakelists\.txt|(?:gnu)?makefile(?:\.am|\.in)?|meson\.build|dockerfile|[^/]*\.(?:cmake|mk|sh)",
)
_NAMES_A_PROCESSOR = (
    r"(?:[^/]*[._-])?(?:cpuid|cpuinfo|cpu_features|cpu_dispatch|simd|avx\w*|sse[2-4]?|neon|sve|arm(?:64|v\d)?|aarch64"
    r"|x86|amd64|riscv\w*|ppc64\w*|s390x?|cortex)(?:[._-][^/]*)?"
)
_MANUAL_PAGE = r"[\w-]*[a-z]\.[1-8](?:\.in)?"  # not `libz.so.1` or `v1.2`
_COMPILER = r"(?:gcc|g\+\+|clang|msvc|mingw\w*|nvcc|icc|xcode|visual studio|compilers?)"
_FAILURE = r"(?:errors?|warnings?|fail\w*|issues?|problems?|break\w*|broken|fix\w*)"

ARCH = Vocabulary(
    name="arch-dispatch",
    has_path=_paths(folders=rf"arch|{_NAMES_A_PROCESSOR}", files=rf"{_NAMES_A_PROCESSOR}|[^/]*\.dispatch\.[^/]*"),
    plain_words=_words(
        r"simd|avx\w*|s?sse[2-4][\w.]*|neon|sve2?|sme2?|vnni|amx|f16c|fma[34]|altivec|vsx\d?|vxe?2|rvv|lasx|cpuid",
        r"arm(?:64\w*|32|v\d\w*|hf|el)?|aarch(?:32|64)|cortex-?[amr]\d*|apple silicon|i[36]86|ppc\w*|powerpc\w*",
        r"power\d+|risc-?v\w*|s390x?|mips\w*|sparc\w*|loong(?:arch)?(?:64)?|(?:big|little)[ -]?endian|endian+ess",
        r"32[ -]?bits?(?![ -](?:int|float|ind|value|hash|count|word|unsigned|signed))|instruction sets?",
        r"cpu[ _-](?:features?|dispatch\w*|baseline|detection|arch\w*)|compute[ _]capab\w+|(?:cuda|gpu)[ _]arch\w*",
        r"gencode|sm_?\d{2,3}a?|gfx\d{3,4}\w?|march|mcpu",
    ),
    hints=_words(
        r"x86(?:[_-]64)?|x64|amd64|sse|64[ -]?bits?|arch|architectures?|intrinsics?|dispatch\w*|(?:un|mis)aligned",
        r"sigbus|illegal instruction|pascal|volta|turing|ampere|hopper|blackwell|raspberry",
    ),
)

CRT = Vocabulary(
    name="crt",
    has_path=_paths(folders=r"crt|libc|msvcrt|ucrt", files=r"[^/]*(?:crt0|msvcrt|ucrt)[^/]*"),
    plain_words=_words(
        r"crt|(?:c|msvc)[ _-]run[ -]?time|msvcrt|ucrt|vcruntime\w*",
        r"(?:g|uc)?libc|(?:lib)?musl|libstdc\+\+|newlib|bionic",
    ),
    hints=_words(r"alpine|abi"),
)

BUILD = Vocabulary(
    name="build",
    prefix=Kind.BUILD,
    has_path=_paths(
        folders=r"cmake",
        files=r"cmakelists\.txt|(?:gnu)?makefile[^/]*|configure(?:\.ac)?|meson(?:\.build|\.options|_options\.txt)"
        r"|build\.(?:bazel|rs)|pom\.xml|extconf\.rb|setup\.(?:py|cfg)|pyproject\.toml|manifest\.in|dockerfile[^/]*"
        r"|[^/]*\.(?:cmake(?:\.in)?|mk|m4|bzl|vcxproj|gradle(?:\.kts)?|gemspec|pc\.in|h\.in)",
    ),
    plain_words=_words(
        r"cmake\w*|makefiles?|meson|bazel|autoconf|automake|linker|pkg-?config|sdist|setup\.py",
        r"[cl]d?flags|cxxflags|cross[ -]?compil\w+|(?<!-)-w(?:error|all|extra|[a-z]+-[a-z-]+)",
        r"undefined (?:reference|symbol)s?",
        rf"(?:build(?:s|ing)?|compil(?:e|er|ing|ation)|linking|install(?:ation)?) {_FAILURE}",
        rf"{_COMPILER}[ -]?[\d.]* (?:\w+ )?(?:errors?|warnings?|builds?|compil\w+)",
        r"(?:fix\w*|broken?|unbreak|repair) (?:\S+ ){0,3}(?:builds?|compil(?:e|ing|ation))"
        r"(?= (?:on|with(?:out)?|for|in|when|if|unless|after|using|against|by|under)\b|\W*$| \()",
        r"fix\w* (?:building|compiling|the build)",
        rf"(?:build|compil)\w* (?:with|on|under) {_COMPILER}|build (?:system|option|flag|script|dependenc)\w*",
    ),
    hints=_words(
        rf"{_COMPILER}(?: compilers?)?",
        r"build(?:s|ing)?|built|compil\w+|link(?:ing|ed|age)?|install\w*|packaging|wheels?|warnings?|pragmas?|toolchains?",
    ),
)

DOCS = Vocabulary(
    name="docs",
    prefix=Kind.DOCS,
    has_path=_paths(
        folders=r"docs?|documentation|man|tutorials",
        files=rf"readme[^/]*|[^/]*\.(?:mdx?|rst|adoc)|{_MANUAL_PAGE}",
    ),
    plain_words=_words(r"docs?|documentation|doc[ -]?strings?|readme|tutorials?|doxygen|javadoc|godoc|man ?pages?"),
    hints=_words(r"typos?|spelling|misspel\w+|grammar|comments?|document\w*|wording|clarif\w+|descriptions?"),
)

BUILT_IN = {vocabulary.name: vocabulary for vocabulary in (ARCH, CRT, BUILD, DOCS)}
