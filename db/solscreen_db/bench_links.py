"""Requests to a bench on another computer, and its replies."""

from enum import StrEnum

from sqlalchemy import update

from solscreen_db.serving_tables import BenchLink
from solscreen_db.store import Store, insert_if_new


class Request(StrEnum):
    STOP = "stop"
    REPORT = "report"
    """A run has obeyed the stop; what each device did is still to be told."""
    RESET = "reset"


def read(store: Store, bench: str) -> BenchLink:
    with store.session() as session:
        return session.get(BenchLink, bench) or BenchLink(bench=bench, held=False)


def ask(store: Store, bench: str, request: Request) -> None:
    with store.session() as session:
        insert_if_new(session, BenchLink, bench=bench, held=False)
        session.execute(
            update(BenchLink).filter_by(bench=bench).values(request=request, report=None)
        )


def reply(store: Store, bench: str, to: list[Request] | None, **values: object) -> None:
    """Write only if that is still what is asked, so that a newer request is never lost."""
    asked = BenchLink.request.in_(to) if to else BenchLink.request.is_(None)
    with store.session() as session:
        insert_if_new(session, BenchLink, bench=bench, held=False)
        session.execute(update(BenchLink).where(BenchLink.bench == bench, asked).values(values))
