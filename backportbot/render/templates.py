"""Renders the text that the bot posts. Templates run in Jinja's sandbox, and values are never rendered twice."""

import os
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from backportbot import dialects
from backportbot.config import shipped
from backportbot.errors import SettingsError, scrub

if TYPE_CHECKING:
    from jinja2 import BytecodeCache, Environment

SUFFIX = ".md.j2"
PAGE = "page.html.j2"  # render/page/ fills it in
_COMPILED = Path(__file__).parent / "__pycache__"
_CHANGE = {"ref": "#10", "number": 10, "title": "Fix x", "body": "Text", "author": "someone", "commits": ["0" * 40]}
_CHANGE |= {"needs": ["#9"], "status": "resolved", "by_hand": False}
_PLACE = {"line": 3, "fix": "Text", "branch": "Text", "quote": ""}
_LOOK = {"path": "`a.c`", "is_code": True, "minor": False, "lines": [3], "reasons": ["Text"], "places": [_PLACE]}
_PREREQUISITE = {"ref": "#9", "commit": "0" * 10, "title": "Add y", "lines": 3, "feature": True}
_ROW = {"ref": "#10", "title": "Fix x", "status": "clean", "reason": "Text"}

# Each template's variables, with sample values that an override is tried on before anything is written.
VARIABLES: dict[str, dict[str, Any]] = {
    "title": {
        "target": "v1.x",
        "prefix": "fix: ",
        "title": "x",
        "refs": ["#10"],
        "number": 10,
        "categories": ["build"],
    },
    "body": {
        "target": "v1.x",
        "changes": [_CHANGE],
        "refs": ["#10"],
        "issue": 50,
        "status": "resolved",
        "categories": ["build"],
        "adaptations": [{"path": "`a.c`", "notes": ["Text"], "diff": "Text", "by_hand": False, "prepared": False}],
        "prerequisites": [_PREREQUISITE],
        "follow_ups": [{"ref": "#11", "title": "x", "mends": "#10", "reverts": False}],
        "warnings": ["Text"],
        "looks": [_LOOK],
        "remarks": ["Text"],
        "code_settled": False,
        "merged": ["`b.c`"],
        "offered": [_PREREQUISITE],
        "prerequisites_command": "Text",
        "conflicts": ["`a.c`"],
        "command": "Text",
        "output": "Text",
    },
    "status": {
        "target": "`v1.x`",
        "state": "conflict",
        "status": "conflict",
        "merged": True,
        "backport": 11,
        "reason": "Text",
        "mention": "@someone",
        "conflicts": [{"path": "`a.c`", "kind": "content"}],
        "prerequisites": [_PREREQUISITE],
        "command": "Text",
        "prerequisites_command": "Text",
        "recipe": "Text",
        "push": "Text",
        "release": "Text",
    },
    "reminder": {"mention": "@someone", "ref": "#10", "target": "`v1.x`", "days": 7, "command": "Text"},
    "reverted": {"ref": "#10", "reason": "Text"},
    "reply": {"kind": "queued", "author": "someone", "text": "Text", "names": ["#10"]},
    "tracking_title": {"branch": "v1.x"},
    "tracking_body": {"branch": "`v1.x`"},
    "checklist": {
        "branch": "`v1.x`",
        "page": 1,
        "done": 1,
        "total": 1,
        "items": [
            {
                "ref": "#10",
                "title": "Fix x",
                "state": "merged",
                "done": True,
                "backport": 11,
                "note": "",
                "owner": "a",
                "days": 1,
            }
        ],
    },
    "proposals": {"branch": "`v1.x`", "proposals": [_ROW | {"score": "0.50"}], "more": 1},
    "waiver": {"branch": "`v1.x`", "item": "#10", "reason": "Text"},
    "prepare": {"branch": "`v1.x`", "tag": "`v1.0.1`", "files": ["`VERSION`"], "doubts": ["Text"]},
    "notes": {
        "branch": "v1.x",
        "since": "v1.0",
        "groups": [{"name": "build", "entries": [{"ref": "#10", "title": "Fix x", "note": "", "author": "@a"}]}],
        "contributors": ["@a"],
    },
}


class Renderer:
    def __init__(self, overrides: Mapping[str, bytes], folder: str) -> None:
        """`overrides` are the files of the repository's template folder."""
        self._folder = folder
        self._overrides: dict[str, str] = {}
        for file, content in overrides.items():
            name = file.removesuffix(SUFFIX)
            if file != PAGE and (name not in VARIABLES or name == file):
                known = ", ".join([*(known + SUFFIX for known in VARIABLES), PAGE])
                raise SettingsError("bad_template", f"{folder}/{file} overrides nothing. The templates are {known}.")
            try:
                self._overrides[name] = content.decode("utf-8-sig")
            except UnicodeDecodeError:
                raise SettingsError("bad_template", f"{folder}/{file} is not UTF-8 text. Save it as UTF-8.") from None
        self.page_override = self._overrides.pop(PAGE, None)
        for name in self._overrides:
            self.render(name, **VARIABLES[name])

    def preload(self, *templates: str) -> None:
        """Compiles templates, and loads the reader of Markdown, while the caller waits for git."""

        def load() -> None:
            for name in templates:
                self._environment.get_template(name)
            import_module("markdown_it")

        Thread(target=load).start()

    def render(self, template: str, /, **values: Any) -> str:
        assert values.keys() == VARIABLES[template].keys(), values.keys() ^ VARIABLES[template].keys()
        try:
            text = self._environment.get_template(template).render(values, pull_noun=dialects.current().pull_noun)
        except Exception as error:  # a template can raise whatever Python can
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            cure = f"Its variables are {', '.join(values)}."
            raise SettingsError("bad_template", f"{self._folder}/{template}{SUFFIX}{line}: {error}. {cure}") from None
        return scrub(text.encode(errors="replace").decode()).strip()

    @cached_property
    def _environment(self) -> "Environment":
        from jinja2 import FunctionLoader, StrictUndefined, meta, pass_context
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        def source(name: str) -> str:
            if name not in self._overrides:
                return (shipped("templates") / f"{name}{SUFFIX}").read_text("utf-8")
            # The sample values do not reach every branch of a template.
            used = meta.find_undeclared_variables(environment.parse(self._overrides[name]))
            if unknown := used - VARIABLES[name].keys() - {"pull_noun"}:
                raise ValueError(f"unknown variable {', '.join(sorted(unknown))}")
            return self._overrides[name]

        environment = ImmutableSandboxedEnvironment(
            loader=FunctionLoader(source),
            bytecode_cache=None if self._overrides else _compiled_templates(),
            undefined=StrictUndefined,
            finalize=lambda value: "" if value is None else value,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        # Taking the context keeps Jinja from working them out once, for a compiled template that every forge shares.
        environment.filters["pull"] = pass_context(lambda _, number: dialects.current().pull(number))
        environment.filters["issue"] = pass_context(lambda _, number: dialects.current().issue(number))
        return environment


def _compiled_templates() -> "BytecodeCache | None":
    """Compiling takes a tenth of a pick. The shipped templates are kept where Python keeps the shipped code."""
    from jinja2 import FileSystemBytecodeCache, __version__

    if not os.access(_COMPILED, os.W_OK):
        return None
    # Jinja notices an edited template, but not that this file has changed how it is compiled.
    edited = Path(__file__).stat().st_mtime_ns
    return FileSystemBytecodeCache(str(_COMPILED), f"%s.jinja-{__version__}-{edited}")
