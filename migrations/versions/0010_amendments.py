"""Amendments, a run's details, its original result, who owns it, and pausing a campaign."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_DETAILS = ("operator", "lot", "form", "notes")
_INDEXED = (
    ("uploads", "pixels_sha256"),
    ("uploads", "image_sha256"),
    ("frame_images", "image_sha256"),
    ("verdict_references", "frame_id"),
)
_NUMBERS = (
    *(
        f"{bound}_{unit}"
        for unit in ("mg_ml", "mol_l", "g_100g", "mole_fraction", "mol_kg")
        for bound in ("low", "high")
    ),
    *("last_undissolved_ml", "first_clear_ml", "hold_s", "lag_percent", "evaporated_ml"),
    "measured_c",
)

RESULTS_VIEW = f"""
VIEW results AS
SELECT r.id AS run_id, r.created_at, r.source, r.status, r.bench, r.vial_id,
       r.solute, r.solute_cas, r.solvent, r.solvent_cas, r.mass_mg,
       COALESCE(b.measured_c, r.temperature_c) AS temperature_c, r.temperature_basis,
       b.kind, b.low_mg_ml, b.high_mg_ml, b.usp_term, b.low_mol_l, b.high_mol_l,
       b.low_g_100g, b.high_g_100g, b.low_mole_fraction, b.high_mole_fraction,
       b.last_undissolved_ml, b.first_clear_ml, b.hold_s, b.flags, r.backend,
       b.low_mol_kg, b.high_mol_kg,
       CAST('solvent added (mol_l is not molarity)' AS TEXT) AS per_volume_of,
       r.corrected, r.void,
       o.low_mg_ml AS original_low_mg_ml, o.high_mg_ml AS original_high_mg_ml,
       {", ".join(f"{{{key}}} AS {key}" for key in _DETAILS)}, r.meta
FROM runs r LEFT JOIN brackets b ON b.run_id = r.id
LEFT JOIN original_brackets o ON o.run_id = r.id AND (r.corrected OR r.void IS NOT NULL)
"""


def upgrade() -> None:
    op.add_column("runs", sa.Column("meta", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("runs", sa.Column("void", sa.Text()))
    op.add_column(
        "runs", sa.Column("corrected", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("steps", sa.Column("corrected_state", sa.Text()))
    op.add_column("campaigns", sa.Column("paused_at", sa.DateTime()))
    op.add_column("campaign_rows", sa.Column("place", sa.Text()))
    op.add_column("campaign_rows", sa.Column("redoes", sa.Integer()))
    _add_original_brackets()
    _add_amendments()
    _add_owners()
    for table, column in _INDEXED:
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
    if op.get_bind().dialect.name == "sqlite":
        details = {key: f"json_extract(r.meta, '$.{key}')" for key in _DETAILS}
        op.execute("DROP VIEW results")
        op.execute(f"CREATE {RESULTS_VIEW.format(**details)}")
    else:  # This keeps the grants on it, and a lab's views that are built on it.
        details = {key: f"r.meta ->> '{key}'" for key in _DETAILS}
        op.execute(f"CREATE OR REPLACE {RESULTS_VIEW.format(**details)}")


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f(f"fk_{table}_run_id"))


def _add_original_brackets() -> None:
    table = op.create_table(
        "original_brackets",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("usp_term", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in _NUMBERS),
        sa.Column("flags", sa.JSON(), nullable=False),
        _of_run("original_brackets"),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_original_brackets")),
    )
    names = ", ".join(table.c.keys())
    op.execute(f"INSERT INTO original_brackets ({names}) SELECT {names} FROM brackets")


def _add_amendments() -> None:
    """Each label so far becomes one. `env.py` then brings those runs' results up to date."""
    table = op.create_table(
        "amendments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("step", sa.Integer()),
        sa.Column("frames", sa.JSON(none_as_null=True)),
        sa.Column("key", sa.Text()),
        sa.Column("was", sa.JSON(none_as_null=True)),
        sa.Column("value", sa.JSON(none_as_null=True)),
        sa.Column("reason", sa.Text()),
        sa.Column("made_by", sa.Text()),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("result_before", sa.JSON(none_as_null=True)),
        sa.Column("result_after", sa.JSON(none_as_null=True)),
        _of_run("amendments"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_amendments")),
    )
    op.create_index(op.f("ix_amendments_run_id"), "amendments", ["run_id"])
    labels = sa.text(
        "SELECT f.run_id, f.step, c.label, c.made_at, (SELECT COUNT(*) FROM frames e "
        "WHERE e.run_id = f.run_id AND e.step = f.step AND e.id <= f.id "
        "AND EXISTS (SELECT 1 FROM verdicts v WHERE v.frame_id = e.id)) AS number "
        "FROM corrections c JOIN frames f ON f.id = c.frame_id WHERE f.run_id IS NOT NULL "
        "ORDER BY c.id"
    ).columns(made_at=sa.DateTime)
    rows = [
        dict(run_id=run_id, kind="label", step=step, frames=[number], value=label, made_at=made_at)  # noqa: C408
        for run_id, step, label, made_at, number in op.get_bind().execute(labels)
    ]
    op.bulk_insert(table, rows)


def _add_owners() -> None:
    op.create_table(
        "owners",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("browser_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        _of_run("owners"),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("pk_owners")),
    )
