"""Build scripts and data: files that have a syntax, though no names that can be followed."""

import json
import tomllib

from backportbot.engine.source.profile import Language


def readable(text: str) -> str:
    """With a question mark for each byte that is not UTF-8, for a parser that would refuse the whole file."""
    return text.encode(errors="replace").decode()


def _validate_cmake(text: str) -> None:
    from cmake_parser.error import CMakeParseError
    from cmake_parser.parser import parse_tree

    try:
        list(parse_tree(text))
    except CMakeParseError as error:
        raise ValueError from error


def _validate_yaml(text: str) -> None:
    import yaml

    anchors = set()  # `compose` would want each alias's anchor too, but refuses one that is set anew, as YAML allows
    try:
        for event in yaml.parse(readable(text), yaml.SafeLoader):
            if not isinstance(event, yaml.AliasEvent):
                anchors.add(getattr(event, "anchor", None))
            elif event.anchor not in anchors:
                raise ValueError(event.anchor)
    except yaml.YAMLError as error:
        raise ValueError from error


CMAKE = Language(
    name="CMake",
    extensions=(".cmake",),
    file_names=r"CMakeLists\.txt",
    validate=_validate_cmake,
    stock_words="append endforeach endfunction endmacro list macro message off option set status strequal",
)
FORMATS = (
    CMAKE,
    Language(
        name="Make",
        extensions=(".mk", ".mak"),
        file_names=r"(?:GNUm|M|m)akefile(?:\.(?:am|in|common))?",
        grammar="tree_sitter_make.language",
    ),
    Language(name="shell", extensions=(".sh", ".bash"), grammar="tree_sitter_bash.language", stock_words="echo set"),
    Language(name="JSON", extensions=(".json",), grammar="tree_sitter_javascript.language", validate=json.loads),
    Language(name="TOML", extensions=(".toml",), file_names="Pipfile", validate=tomllib.loads),
    Language(name="YAML", extensions=(".yml", ".yaml"), validate=_validate_yaml),
)
