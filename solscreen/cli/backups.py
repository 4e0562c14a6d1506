"""`backup` and `restore`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.errors import BadInput, SolscreenError

if TYPE_CHECKING:
    from solscreen.home import Home
    from solscreen_db.backup import Copied


def backup(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Copy the runs, images, settings and models, as of one moment. Runs may go on."""
    from solscreen.home import Home
    from solscreen_db.backup import back_up

    copied = back_up(home := Home(), folder)
    print(f"Copied {_counts(copied)} to {folder}.")
    for bench, model in _named_models(home).items():
        if not model.resolve().is_relative_to(home.home):
            print(f"The model of {bench} is outside {home.home}, so copy it yourself: {model}")
    if copied.foreign_tables:
        print(f"Left out, as tables that are not solscreen's: {', '.join(copied.foreign_tables)}.")
    _report_lost(copied)


def restore(folder: Annotated[Path, typer.Argument(help="Made by `solscreen backup`.")]) -> None:
    """Fill an empty database from a backup, and put back the files that are missing."""
    from solscreen.home import Home
    from solscreen.runs.service import end_unfinished_in_backup
    from solscreen_db.backup import restore_from

    copied = restore_from(folder, home := Home(), end_unfinished_in_backup)
    print(f"Restored {_counts(copied)}.")
    if copied.unfinished:
        print(f"Ended as failed, since they may have gone further: {', '.join(copied.unfinished)}.")
    for file in copied.files.kept:
        print(f"Kept as it is, though the backup's differs: {file}")
    for bench, model in _named_models(home).items():
        if not model.is_dir():
            print(f"The model of {bench} is not in the backup. Put it in {model}")
    _report_lost(copied)


def _counts(copied: "Copied") -> str:
    return f"{copied.runs} runs and {copied.images} images, with {copied.files.count} other files"


def _named_models(home: "Home") -> dict[str, Path]:
    from solscreen.bench.config import load_config

    with suppress(BadInput):  # Faulty settings must not stand in the way of a backup.
        benches = load_config(home.config_file).with_phone
        return {name: bench.model for name, bench in benches.items() if bench.model}
    return {}


def _report_lost(copied: "Copied") -> None:
    if lost := [*copied.lost, *copied.files.unreadable]:
        raise SolscreenError(
            f"All else was copied, but {len(lost)} files are missing or damaged, such as {lost[0]}."
        )


COMMANDS = (backup, restore)
