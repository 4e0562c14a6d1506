"""The server's own tables. Nothing here is part of a result."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from solscreen_db.tables import Base, Run, now, sequence_column


class Job(Base):
    """A run's place in its bench's queue."""

    __tablename__ = "jobs"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    position: Mapped[int] = sequence_column()
    """The lowest goes first."""
    queued_at: Mapped[datetime] = mapped_column("place", default=now)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str | None]
    flow_run_id: Mapped[str | None]
    in_flight: Mapped[bool] = mapped_column(default=False)
    """A worker has begun it and it has not stopped of its own accord, so it resumes unasked."""
    crashes: Mapped[int] = mapped_column(default=0, server_default="0")
    """How often its process has died since a person last resumed it."""
    pause_requested: Mapped[bool] = mapped_column(default=False)
    closed: Mapped[bool] = mapped_column(default=False, index=True)
    """The run has ended, and Prefect says the same."""

    run: Mapped[Run] = relationship(lazy="joined", innerjoin=True, viewonly=True)


class Webhook(Base):
    __tablename__ = "webhooks"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    url: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime | None] = mapped_column(default=now, index=True)
    """Null once it is delivered or given up."""
    delivered_at: Mapped[datetime | None]
    fault: Mapped[str | None]


class MadsciAction(Base):
    """MADSci creates an action first, and starts it with a second call."""

    __tablename__ = "madsci_actions"

    id: Mapped[str] = mapped_column(primary_key=True)
    bench: Mapped[str]
    args: Mapped[dict[str, Any]]
    run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"))
    refusal: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    sequence: Mapped[int] = sequence_column()


class BenchLink(Base):
    """How other computers stop and reset a bench. The hold itself is a file at the bench."""

    __tablename__ = "bench_links"

    bench: Mapped[str] = mapped_column(primary_key=True)
    held: Mapped[bool] = mapped_column(default=False)
    request: Mapped[str | None]
    report: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))


class Server(Base):
    """One row: what `serve` last told its workers."""

    __tablename__ = "server"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    url: Mapped[str]
    preview_key: Mapped[str]
    """Signs the address of a photograph's preview, and opens nothing else."""
    work_pool: Mapped[str]
    images_mark: Mapped[str]
    """Also written in the image folder, so that a worker can tell that it has the same one."""
