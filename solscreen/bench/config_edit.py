"""Changes `solscreen.toml` and keeps the user's comments and layout."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import tomlkit
from tomlkit.items import Array

from solscreen.bench.config import Table, config_text, parse_config
from solscreen.errors import BadInput
from solscreen.files import write_atomically


def set_bench_key(path: Path, bench: str, keys: Sequence[str], value: Any) -> None:
    """`keys` lead from the bench's table to the one to set."""
    table = document = tomlkit.parse(_sound_text(path))
    for key in ("benches", bench, *keys[:-1]):
        table = cast(Any, table)[key]
    item = tomlkit.item(value)
    table[keys[-1]] = item.multiline(True) if isinstance(item, Array) else item
    _save(path, tomlkit.dumps(document))


@contextmanager
def lent_bench(path: Path, name: str, table: Table) -> Iterator[None]:
    """The file has this emulated bench at its end for as long as the block lasts."""
    start = f"\n# `solscreen bench emulate` wrote the bench {name}, and will remove it.\n"
    end = f"# End of the bench {name}.\n"

    def without_it() -> str:
        text = config_text(path)
        before, _, rest = text.partition(start)
        block, ended, after = rest.partition(end)
        headers = re.findall(r"(?m)^\s*\[(?!-?\d)(.*)", block)  # Not the rows of a list.
        only_ours = all(re.match(rf"benches\.{name}[.\]]", header) for header in headers)
        return before + after if ended and only_ours else text

    text = without_it()  # An emulator that was killed has left its bench behind.
    if name in parse_config(path, text).benches:
        raise BadInput(f"{path} has a bench {name!r} of its own. Choose another with --bench.")
    _save(path, text + start + tomlkit.dumps({"benches": {name: table}}) + end)
    try:
        yield
    finally:
        if text := without_it():
            _write(path, text)
        else:
            path.unlink(missing_ok=True)


def _sound_text(path: Path) -> str:
    parse_config(path, text := config_text(path))
    return text


def _save(path: Path, text: str) -> None:
    parse_config(path, text)
    _write(path, text)


def _write(path: Path, text: str) -> None:
    """The file may be a link, and may be private for the sake of a camera's password."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    write_atomically(draft, text.encode())
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
