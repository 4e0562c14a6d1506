"""What a chemist was shown and did, for a whole row of vials. A row has its first run's id."""

from typing import Any

from sqlalchemy import select

from solscreen_db.browser_tables import RowEntry
from solscreen_db.store import Store


def of_row(store: Store, row_id: str) -> list[RowEntry]:
    query = select(RowEntry).filter_by(run_id=row_id).order_by(RowEntry.number)
    with store.session() as session:
        return list(session.scalars(query))


def add(
    store: Store, row_id: str, number: int, kind: str, actions: dict[str, int], **facts: Any
) -> RowEntry:
    entry = RowEntry(run_id=row_id, number=number, kind=kind, actions=actions, facts=facts)
    with store.session() as session:
        session.add(entry)
    return entry
