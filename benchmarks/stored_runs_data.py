"""Fills a store with varied copies of one run that went through the real loop."""

import random
from datetime import timedelta

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, func, select, true

from benchmarks.scripted import ScriptedEye, new_run, scripted_photographs
from solscreen.runs.execution.execute import RunContext, execute
from solscreen_db.store import Store
from solscreen_db.tables import Base, Frame

FRAMES = 50
OLDEST = {
    "solute": "Paracetamol",
    "solvent": "Toluene",
    "bench": "retired",
    "status": "failed",
    "source": "replayed",
}
"""Only the oldest hundred runs have these."""

_SOLVENTS = ("water", "ethanol", "methanol", "acetone", "acetonitrile", "ethyl acetate")
_TABLES = Base.metadata.tables
_COPIES = Table(
    "copies", MetaData(), Column("number", Integer), Column("id", Text), prefixes=["TEMPORARY"]
)


def fill(store: Store, count: int) -> list[str]:
    """The ids, oldest first. Images have their rows but no files."""
    with scripted_photographs():
        original = new_run(store, steps=18, step_percent=10).id
        execute(store, original, RunContext(backend=ScriptedEye()))
    chance = random.Random(0)
    ids = [chance.randbytes(6).hex() for _ in range(count - 1)]
    with store.engine.begin() as connection:
        frames = connection.scalar(select(func.count(Frame.id)))
        assert FRAMES <= frames < 1000
        _copy_run(connection, ids, chance)
        _COPIES.create(connection)
        connection.execute(
            _COPIES.insert(), [{"number": number, "id": id} for number, id in enumerate(ids, 1)]
        )
        _copy_rest(connection, range(frames - FRAMES + 1, frames + 1))
    if store.is_shared:  # It soon does this by itself. SQLite never does.
        with store.engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE")
    return ids


def _copy_run(connection: Connection, ids: list[str], chance: random.Random) -> None:
    table = _TABLES["runs"]
    original = {column.key: value for column, value in _only_row(connection, table)}
    rows = []
    for number, id in enumerate(ids):
        when = original["created_at"] - timedelta(minutes=10 * (len(ids) - number))
        varied = {
            "solute": f"compound {chance.randrange(len(ids) // 6)}",
            "solvent": chance.choice(_SOLVENTS),
            "bench": f"robot-{chance.randrange(3)}",
            "status": "cancelled" if chance.random() < 0.05 else "completed",
            "source": "measured",
        } | (OLDEST if number < 100 else {})
        varied["solute_name"], varied["solvent_name"] = varied.pop("solute"), varied.pop("solvent")
        times = dict.fromkeys(("created_at", "started_at", "finished_at"), when)
        times |= dict.fromkeys(("sequence", "start_sequence"), number - len(ids))
        rows.append(original | varied | times | {"id": id, "vial_id": f"vial-{number}"})
    connection.execute(table.insert(), rows)
    connection.execute(_TABLES["jobs"].insert(), [{"run_id": id, "closed": True} for id in ids])


def _only_row(connection: Connection, table: Table):
    return zip(table.columns, connection.execute(table.select()).one(), strict=True)


def _copy_rest(connection: Connection, kept: range) -> None:
    """In a new store, a frame and its verdict have the same id."""

    def copy(name: str, key: str | None = None, **changes) -> None:
        table = _TABLES[name]
        values = [
            changes[column.name](column) if column.name in changes else column
            for column in table.columns
        ]
        rows = select(*values).select_from(_COPIES.join(table, true()))
        if key:
            rows = rows.where(table.c[key].between(kept[0], kept[-1]))
        elif name == "images":
            taken = select(Frame.image_sha256).where(Frame.id >= kept[0])
            rows = rows.where(table.c.sha256.in_(taken))
        connection.execute(table.insert().from_select(table.columns, rows))

    def run_id(column):
        return _COPIES.c.id

    def row_id(column):
        return _COPIES.c.number * 1000 + column

    def sha256(column):
        return _COPIES.c.id + func.substr(column, 13)

    for name in ("vials", "steps", "doses", "brackets", "original_brackets"):
        copy(name, run_id=run_id)
    copy("images", sha256=sha256)
    copy("frames", "id", id=row_id, run_id=run_id, image_sha256=sha256)
    copy("verdicts", "id", id=row_id, frame_id=row_id)
    copy("feature_vectors", "verdict_id", verdict_id=row_id)
