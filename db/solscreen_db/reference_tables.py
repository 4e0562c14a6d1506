"""Tables of what looks are compared with."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from solscreen_db.tables import Base


class BenchReference(Base):
    """A blank, or a vial with solid, that somebody showed to a bench's camera."""

    __tablename__ = "bench_references"

    frame_id: Mapped[int] = mapped_column(ForeignKey("frames.id"), primary_key=True)
    bench: Mapped[str] = mapped_column(index=True)
    source: Mapped[str]
    role: Mapped[str]
    accepted: Mapped[bool]
    """False for the other photographs of a check, and for all of a check that failed."""


class VerdictReference(Base):
    """A frame that a verdict's look was compared with."""

    __tablename__ = "verdict_references"

    verdict_id: Mapped[int] = mapped_column(ForeignKey("verdicts.id"), primary_key=True)
    frame_id: Mapped[int] = mapped_column(ForeignKey("frames.id"), primary_key=True, index=True)
    role: Mapped[str] = mapped_column(primary_key=True)
