"""Campaigns and their rows."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from solscreen_db.tables import Base, Run, now, sequence_column


class Campaign(Base):
    __tablename__ = "campaigns"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    plan_sha256: Mapped[str]
    """Of the titrations that were asked for, however the file spelt them."""
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    refine: Mapped[bool]
    served: Mapped[bool] = mapped_column(default=False)
    """The server conducts it, and so it goes on unasked after a restart."""
    cancelled: Mapped[bool] = mapped_column(default=False)
    hindrances: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """For each bench that has rows to do and takes none, the reason."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    resumed_at: Mapped[datetime] = mapped_column(default=now)
    """The latest start or resume."""
    paused_at: Mapped[datetime | None]
    """While this is set, no row gets a run."""
    finished_at: Mapped[datetime | None]
    """Cleared if a row is added later."""
    sequence: Mapped[int] = sequence_column(index=True)
    resume_sequence: Mapped[int] = sequence_column()


class CampaignRow(Base):
    """One titration that a campaign owes. It gets its run in the transaction that creates that."""

    __tablename__ = "campaign_rows"

    campaign_id: Mapped[str] = mapped_column(ForeignKey("campaigns.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    replicate: Mapped[int]
    place: Mapped[str | None]
    """Where it is in the sheet, in words."""
    request: Mapped[dict[str, Any]]
    """Its mass is a target; the run has the weighed one."""
    benches: Mapped[list[str]]
    """Those that can do it."""
    vial_ml: Mapped[float | None]
    """What the vial that is wanted must hold."""
    vial_wanted_on: Mapped[str | None]
    """The bench on which the operator has been asked to put its vial."""
    station: Mapped[int | None]
    """Where on that bench, if it is a rack."""
    run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"), unique=True)
    left_out: Mapped[str | None]
    """Why it will never have a run."""
    refines: Mapped[int | None]
    """The row whose bracket this one narrows."""
    redoes: Mapped[int | None]
    """The row whose place this one takes."""
    may_need_refining: Mapped[bool] = mapped_column(default=False)

    run: Mapped[Run | None] = relationship(lazy="joined", viewonly=True)
