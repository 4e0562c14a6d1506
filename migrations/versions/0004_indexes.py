"""Indexes for large stores."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_index("ix_runs_status", "runs")
    op.drop_index("ix_runs_bench", "runs")
    for column in ("status", "source", "bench"):
        op.create_index(f"ix_runs_{column}_created_at", "runs", [column, "created_at"])
    for column in ("solute", "solvent"):
        lower = sa.text(f"lower({column})")
        op.create_index(f"ix_runs_lower_{column}", "runs", [lower, "created_at"])
    op.create_index("ix_runs_lower_vial_id", "runs", [sa.text("lower(vial_id)")])
    op.create_index("ix_runs_bench_started_at", "runs", ["bench", "started_at"])
