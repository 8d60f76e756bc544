"""What config, build and dependency files give a value to. `keys.py` does the same for code."""

import posixpath
import re
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from backportbot.engine.source import changelog
from backportbot.engine.source.languages import language_of
from backportbot.engine.source.languages.formats import readable


class Binding(NamedTuple):
    table: Hashable  # the object, section, list or scope in which the name should stand once
    name: str
    row: int


WHOLE_FILE = "file"
QUOTES = "\"'`"
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(?:\[[^\]]*\] *)?([<>=@]|[~!]=|;|$)")
_SECTION = re.compile(r"\[(.+)\]\s*(?:[#;].*)?$")
_SETTING = re.compile(r"(?:export +)?(\"[^\"]*\"|'[^']*'|[\w./@-][^=:]*?) *[=:]")
_ASSIGNED = re.compile(r"((?:\w+ +){0,2}[\w.-]+) *=(?!=)")
_TOML_KEY = re.compile(r"([\w.\"' /@-]+?) *=(?!=)")
_CMAKE_DEFINITION = re.compile(r"(?i)(set|option|function|macro|add_library|add_executable) *\((\w[\w.:-]*)(?:[\s)]|$)")
_XML_TAG = re.compile(r"<!--(?s:.*?)-->|<(/?)([\w.:-]+)[^<>]*(?<!/)>([^<]*)")
_DIRECTIVE = re.compile(r"(?m)^ *\{[{%].*[%}]\}\r?$")
_EXPRESSION = re.compile(r"\{\{.*?\}\}")
_COORDINATES = re.compile(r"(\w+)[ (]+[\"']([\w.-]+:[\w.-]+):")
_NUMBERED_FIELD = re.compile(r"\b(\w+) *= *(\d+) *[;\[]")


def reader_for(path: str) -> Callable[[str], Iterator[Binding]] | None:
    """None for code, prose, and JSON, which is read as code."""
    folder, name = posixpath.split(path)
    language = language_of(path)
    if reader := {"YAML": _in_yaml, "TOML": _in_toml, "CMake": _in_cmake}.get(language.name):
        return reader
    if name.endswith((".txt", ".in", ".pip")):
        is_named_so = re.search("requirements|constraints", f"{posixpath.basename(folder)}/{name}")
        return _in_requirements if is_named_so else None
    if name.endswith((".ini", ".cfg", ".properties", ".env", ".editorconfig", ".npmrc")) or name.startswith(".env."):
        return _in_settings
    if name.endswith((".gradle", ".gradle.kts")):
        return _in_gradle
    if name.endswith(".proto"):
        return _in_proto
    if reader := {"go.mod": _in_go_mod, "pom.xml": _in_pom}.get(name):
        return reader
    is_prose = posixpath.splitext(name)[1] and changelog.is_prose_name(name.casefold())
    return None if language.grammar or is_prose else _in_any_text


def _in_any_text(text: str) -> Iterator[Binding]:
    """In a file of no known language, lines that agree up to `=`, within one run of lines that is not indented."""
    table = 0
    for row, line in enumerate(text.split("\n")):
        if setting := _ASSIGNED.match(line):
            yield Binding(table, setting[1], row)
        elif line.startswith(("[", "FROM ")):  # a section, or a stage of a container's build
            table = row


def required_package(text: str, *, must_be_pinned: bool = True) -> str | None:
    """The package of a requirement, with the condition under which it holds."""
    found = _REQUIREMENT.match(text)
    if not found or (must_be_pinned and not found[2]):
        return None
    package = re.sub(r"[-_.]+", "-", found[1]).lower()
    condition = re.sub(r"[\s\"'\\]", "", text.partition(";")[2])
    return f"{package}; {condition}" if condition else package


def _stripped_lines(text: str, *comments: str) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, text.split("\n")))
    return ((row, line) for row, line in stripped if line and not line.startswith(comments))


def _in_requirements(text: str) -> Iterator[Binding]:
    for row, line in _stripped_lines(text, "#"):
        if package := required_package(line.partition(" #")[0].strip(), must_be_pinned=False):
            yield Binding(WHOLE_FILE, package, row)


def _in_go_mod(text: str) -> Iterator[Binding]:
    block = None
    for row, line in _stripped_lines(text, "//"):
        fields = line.partition("//")[0].split()
        if fields[-1] in ("(", ")"):
            block = fields[0] if fields[1:] else None
            continue
        verb, *rest = [block, *fields] if block else fields
        if verb in ("go", "toolchain"):
            yield Binding(WHOLE_FILE, verb, row)
        elif verb == "require" and rest:
            yield Binding(verb, rest[0], row)
        elif verb == "replace" and "=>" in rest:
            yield Binding(verb, " ".join(rest[: rest.index("=>")]), row)


def _in_cmake(text: str) -> Iterator[Binding]:
    """Only commands that are not indented, since the others stand under a condition."""
    for row, line in enumerate(text.split("\n")):
        found = _CMAKE_DEFINITION.match(line)
        if found and f"${{{found[2]}}}" not in line:  # or it adds to the earlier value
            yield Binding(found[1].lower(), found[2], row)


def _in_pom(text: str) -> Iterator[Binding]:
    """Properties, and the artifacts of each list of dependencies or plugins."""
    around: list[tuple[str, int]] = []  # each open element, with its offset
    group, row, counted = "", 0, 0
    for tag in _XML_TAG.finditer(text):
        closes, name, content = tag.groups()
        row, counted = row + text.count("\n", counted, tag.start()), tag.start()
        if closes:
            del around[-1:]
        elif name:
            if name == "groupId":
                group = content.strip()
            elif name == "artifactId" and len(around) > 1:
                yield Binding((around[-2], group), content.strip(), row)
            elif around and around[-1][0] == "properties":
                yield Binding(around[-1], name, row)
            around.append((name, tag.start()))


def _in_gradle(text: str) -> Iterator[Binding]:
    yield from _in_any_text(text)
    for block, row, line in _lines_in_braces(text):
        if found := _COORDINATES.match(line):
            yield Binding((block, found[1]), found[2], row)


def _in_proto(text: str) -> Iterator[Binding]:
    for block, row, line in _lines_in_braces(text):
        if not line.startswith(("option ", "(")) and (found := _NUMBERED_FIELD.search(line)):
            yield Binding(block, found[1], row)
            yield Binding(block, f"{found[2]} as a value", row)


def _lines_in_braces(text: str) -> Iterator[tuple[int, int, str]]:
    """Each line, after the row that opens its block and its own row."""
    blocks = [-1]
    for row, line in _stripped_lines(text, "//"):
        if line.startswith("}") and blocks[1:]:
            blocks.pop()
        yield blocks[-1], row, line
        if line.partition(" //")[0].rstrip().endswith("{"):
            blocks.append(row)


def _in_settings(text: str) -> Iterator[Binding]:
    """INI and properties files. `configparser` stops at the first double, and wants a section."""
    lines = text.split("\n")
    section, key, key_depth = "", None, 0
    for row, line in _stripped_lines(text, "#", ";", "!"):
        depth = len(lines[row]) - len(lines[row].lstrip())
        if key and depth > key_depth:  # it continues a value
            if package := required_package(line):
                yield Binding((section, key), package, row)
        elif heading := _SECTION.match(line):
            section, key = heading[1], None
            yield Binding(WHOLE_FILE, f"[{section}]", row)
        elif setting := _SETTING.match(line):
            key, key_depth = setting[1], depth
            yield Binding((section,), key, row)


def _in_toml(text: str) -> Iterator[Binding]:
    """By lines, since `tomllib` refuses a double without saying of which key."""
    table, key = -1, ""
    for row, line in _stripped_lines(text, "#"):
        if (heading := _SECTION.match(line)) and "," not in line:
            table = row
            if not line.startswith("[["):
                yield Binding(WHOLE_FILE, f"[{heading[1]}]", row)
            continue
        setting = _TOML_KEY.match(line)
        if setting and not any(setting[1].count(quote) % 2 for quote in QUOTES):  # or the sign is inside a string
            key = re.sub(r"[\"' ]", "", setting[1])
            yield Binding(table, key, row)
        for _, quoted in re.findall(r"([\"'])(.*?)\1", line):
            if package := required_package(quoted):
                yield Binding((table, key), package, row)


def _in_yaml(text: str) -> Iterator[Binding]:
    import yaml

    # A template's directives become blank lines, and its expressions words.
    text = _EXPRESSION.sub(lambda found: re.sub(r"\W", "_", found[0]), _DIRECTIVE.sub("", readable(text)))
    try:
        pending = list(yaml.compose_all(text, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError):
        return  # the guard on syntax speaks of it
    seen = set()  # an alias leads to a node again
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                pending.append(value)
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    yield Binding(node, key.value, key.start_mark.line)
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                pending.append(item)
                if isinstance(item, yaml.ScalarNode) and (package := required_package(item.value)):
                    yield Binding(node, package, item.start_mark.line)
                elif isinstance(item, yaml.MappingNode):  # such as one of a container's variables
                    fields = {key.value: value.value for key, value in item.value if isinstance(key, yaml.ScalarNode)}
                    if isinstance(fields.get("name"), str) and fields.keys() & {"value", "valueFrom", "version"}:
                        yield Binding(node, fields["name"], item.start_mark.line)
