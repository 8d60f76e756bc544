"""Fills in the files under scaffold/. Their marks leave `${{ }}` to the workflows."""

import json
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader


def render(name: str, values: Mapping[str, object]) -> bytes:
    loader = FileSystemLoader(Path(__file__).with_name("scaffold"))
    environment = Environment("[%", "%]", "[[", "]]", trim_blocks=True, keep_trailing_newline=True, loader=loader)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return environment.get_template(f"{name}.j2").render(values).encode()
