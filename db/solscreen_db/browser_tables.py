"""Browsers that are paired with the server, and what passes between them and a run."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from solscreen_db.tables import Base, now


class Browser(Base):
    __tablename__ = "browsers"

    id: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    """Of its cookie, which is not kept."""
    name: Mapped[str]
    paired_at: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime] = mapped_column(default=now)


class PairingCode(Base):
    __tablename__ = "pairing_codes"

    digest: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


class Upload(Base):
    """The photograph that answers one of a run's prompts."""

    __tablename__ = "uploads"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    prompt_number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    image_sha256: Mapped[str] = mapped_column(ForeignKey("images.sha256"), index=True)
    pixels_sha256: Mapped[str] = mapped_column(index=True)
    """The same for a copy whose metadata differs."""


class Activity(Base):
    """What a run that a phone leads is doing between its prompts."""

    __tablename__ = "activities"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    text: Mapped[str]
    seconds: Mapped[float | None]
    began_at: Mapped[datetime]


class Owner(Base):
    """The device that a guided run, or a row's first, belongs to. The latest counts."""

    __tablename__ = "owners"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    browser_id: Mapped[str]
    """No foreign key, since unpairing deletes the browser."""
    name: Mapped[str]
    since: Mapped[datetime] = mapped_column(default=now)


class RowEntry(Base):
    """One thing that a chemist was shown or did, for a whole row of vials."""

    __tablename__ = "row_entries"

    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    """The row's first."""
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    kind: Mapped[str]
    actions: Mapped[dict[str, Any]]
    """For each run that it concerns, the number of the action."""
    facts: Mapped[dict[str, Any]]
    made_at: Mapped[datetime] = mapped_column(default=now)
