"""Campaigns and premixed solvents."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for role in ("solute", "solvent"):
        op.add_column("runs", sa.Column(f"{role}_composition", sa.JSON(), nullable=True))
    op.add_column("brackets", sa.Column("lag_percent", sa.Double(), nullable=True))

    op.create_table(
        "campaigns",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("plan_sha256", sa.Text(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("refine", sa.Boolean(), nullable=False),
        sa.Column("served", sa.Boolean(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("hindrances", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("resumed_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_campaigns")),
        sa.UniqueConstraint("idempotency_key", name=op.f("uq_campaigns_idempotency_key")),
    )
    op.create_index(op.f("ix_campaigns_created_at"), "campaigns", ["created_at"])

    op.create_table(
        "campaign_rows",
        sa.Column("campaign_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("replicate", sa.Integer(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("benches", sa.JSON(), nullable=False),
        sa.Column("vial_ml", sa.Double(), nullable=True),
        sa.Column("vial_wanted_on", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("left_out", sa.Text(), nullable=True),
        sa.Column("refines", sa.Integer(), nullable=True),
        sa.Column("may_need_refining", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["campaign_id"], ["campaigns.id"], name=op.f("fk_campaign_rows_campaign_id")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_campaign_rows_run_id")),
        sa.PrimaryKeyConstraint("campaign_id", "number", name=op.f("pk_campaign_rows")),
        sa.UniqueConstraint("run_id", name=op.f("uq_campaign_rows_run_id")),
    )
