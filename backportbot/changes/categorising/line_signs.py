"""What the changed lines of a file show of what a change is about."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backportbot.conventions.patterns import compiled_on_use

_PROCESSOR = compiled_on_use(
    r"\b__(?:aarch64|arm(?:64)?|ARM_\w+|x86_64|amd64|i[36]86|powerpc(?:64)?|ppc(?:64)?|PPC64|s390x?|riscv\w*|mips\w*"
    r"|sparc\w*|loongarch\w*|S?SSE\d\w*|AVX\w*|VSX|ALTIVEC|CUDA_ARCH|LP64)(?:__)?\b|\b_M_(?:ARM\w*|X64|AMD64|IX86)\b"
    r"|(?:BIG|LITTLE)_ENDIAN|-m(?:arch|cpu|tune|fpu)=|-m(?:avx|sse)|-gencode|\b_mm(?:256|512)?_\w+\(|\b__m(?:128|256|512)"
    r"|\bv(?:ld|st)[1-4]q?_\w+\(|\b(?:\w+intrin|arm_neon|arm_sve)\.h|__builtin_cpu_|CMAKE_SYSTEM_PROCESSOR|cpu_family\("
    r"|\btarget_(?:arch|feature)\b|\bGOARCH\b|\b(?:aarch64|arm64|armv\d\w*|ppc64\w*|s390x|riscv64)\b"
)
_C_LIBRARY = compiled_on_use(
    r"\b__(?:GLIBC|UCLIBC|BIONIC|GLIBCXX)\w*|_GLIBCXX_|\b_CRT_|\bMSVC_RUNTIME|\bmusl\b|\s/M[TD]d?\b"
)
_COMMENT = compiled_on_use(r"""#(?:[ #:]|$)|//|/\*|\*(?:[ /]|$)|--\s|<!--|r?\"\"\"|>>>|\.\. |:\w[\w ]*:|[\\@]\w+ \w""")
_TRAILING_COMMENT = compiled_on_use(r"\s(?:#\s|//|/\*).*")
_STATEMENT = compiled_on_use(
    r"""[;{}(\[]$|^[\w.\[\]*, ]+ ?[-+|]?= ?\S|^[\w.:>-]+\(|^["'#@)}]"""
    r"|^(?:if|elif|else|for|while|with|def|class|try|except)\b.*:$|^(?:return|raise|import|assert|from \S+ import)\b"
)
_LINE_READ = 400  # characters


class LineSigns(NamedTuple):
    """Counts of changed lines that are not blank."""

    lines: int = 0
    processor: int = 0  # that name a processor, or use its instructions
    c_library: int = 0
    code: int = 0  # that are plainly neither a comment nor prose
    uncommented: int = 0  # that are not marked as a comment: code, or the inside of a docstring


def read(changed_lines: Sequence[str]) -> LineSigns:
    """Each line starts with its sign. With no context, a docstring's lines are known only by being no statement."""
    signed = [(line[0], text) for line in changed_lines if (text := line[1:_LINE_READ].strip())]
    uncommented = [
        (sign, _TRAILING_COMMENT.sub("", text).rstrip()) for sign, text in signed if not _COMMENT.match(text)
    ]
    removed, added = ([text for sign, text in uncommented if sign == side] for side in "-+")
    # Where only the comments after them changed, the lines are the same on both sides.
    edited = [] if removed == added else removed + added
    return LineSigns(
        lines=len(signed),
        processor=_count(_PROCESSOR, edited),
        c_library=_count(_C_LIBRARY, edited),
        code=_count(_STATEMENT, edited),
        uncommented=len(edited),
    )


def _count(pattern: re.Pattern[str], lines: Sequence[str]) -> int:
    return sum(bool(pattern.search(line)) for line in lines)
