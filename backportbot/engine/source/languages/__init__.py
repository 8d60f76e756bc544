"""One short profile for each language. To add one, write its module and list it here."""

import posixpath
import re
from functools import lru_cache

from backportbot.engine.source.languages import c, formats, go, java, javascript, plain, python, ruby, rust, typescript
from backportbot.engine.source.profile import Language

LANGUAGES = (
    c.C,
    c.CPP,
    go.GO,
    java.JAVA,
    javascript.JAVASCRIPT,
    python.PYTHON,
    ruby.RUBY,
    rust.RUST,
    typescript.TYPESCRIPT,
    typescript.TSX,
    *formats.FORMATS,
)


@lru_cache(maxsize=4096)
def language_of(path: str) -> Language:
    name = posixpath.basename(path)
    for language in LANGUAGES:
        if name.endswith(language.extensions) or (language.file_names and re.fullmatch(language.file_names, name)):
            return language
    return plain.PLAIN


def is_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".txt")) and language_of(path) is plain.PLAIN


def has_names(path: str) -> bool:
    """Whether a parser tells this file's names from its other words."""
    return bool(language_of(path).names)
