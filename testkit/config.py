"""Writes a node's Lua config."""

import os
from collections.abc import Mapping
from pathlib import Path

Setting = str | int | bool | Path

# `$` is escaped as well: skynet substitutes $VAR in the config's text before Lua reads it.
_PLAIN_BYTES = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\$')


def lua_string(text: str | Path) -> str:
    """A Lua literal that holds exactly the bytes of `text`."""
    body = "".join(chr(b) if b in _PLAIN_BYTES else f"\\{b:03d}" for b in os.fsencode(text))
    return f'"{body}"'


def _lua_value(value: Setting) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    return lua_string(value)


def write_config(path: Path, settings: Mapping[str, Setting]) -> Path:
    """Writes one `key = value` line for each setting, and returns `path`."""
    path.write_text("".join(f"{key} = {_lua_value(value)}\n" for key, value in settings.items()))
    return path
