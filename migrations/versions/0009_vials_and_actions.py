"""Vials, a dose's liquid, a step's set temperature, a frame's images, and reported actions."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_FRAME = (
    "id, run_id, step, name, image_sha256, stirred_s, temperature_c, viewpoint, region, taken_at, "
    "sequence"
)


def upgrade() -> None:
    op.add_column("runs", sa.Column("reported_by", sa.Text()))
    op.add_column("jobs", sa.Column("crashes", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("campaign_rows", sa.Column("station", sa.Integer()))
    op.add_column("doses", sa.Column("liquid", sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE doses SET liquid = (SELECT solvent FROM runs WHERE id = doses.run_id)")
    op.add_column("steps", sa.Column("set_c", sa.Double()))
    op.execute(
        "UPDATE steps SET set_c = "
        "(SELECT temperature_c FROM runs WHERE id = steps.run_id AND heated)"
    )
    _add_vials()
    _add_actions()
    _add_row_entries()
    _gather_images()


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f(f"fk_{table}_run_id"))


def _of_image(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_image_sha256")
    return sa.ForeignKeyConstraint(["image_sha256"], ["images.sha256"], name=name)


def _add_vials() -> None:
    vials = op.create_table(
        "vials",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("station", sa.Integer()),
        sa.Column("size", sa.Text()),
        sa.Column("capacity_ml", sa.Double(), nullable=False),
        sa.Column("taken_out", sa.Boolean(), nullable=False),
        _of_run("vials"),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_vials")),
    )
    runs = sa.table("runs", sa.column("id"), sa.column("protocol", sa.JSON))
    known = sa.select(
        runs.c.id,
        runs.c.protocol["vial"].as_string(),
        runs.c.protocol["capacity_ml"].as_float(),
        sa.false(),
    )
    op.execute(vials.insert().from_select(["run_id", "size", "capacity_ml", "taken_out"], known))


def _add_actions() -> None:
    op.create_table(
        "actions",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("asked", sa.JSON(), nullable=False),
        sa.Column("reported", sa.JSON(none_as_null=True)),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("reported_at", sa.DateTime()),
        sa.Column("sequence", sa.Integer(), nullable=False),
        _of_run("actions"),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("pk_actions")),
    )


def _add_row_entries() -> None:
    op.create_table(
        "row_entries",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("actions", sa.JSON(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        _of_run("row_entries"),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("pk_row_entries")),
    )


def _gather_images() -> None:
    op.create_table(
        "frame_images",
        sa.Column("frame_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("image_sha256", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["frame_id"], ["frames.id"], name=op.f("fk_frame_images_frame_id")),
        _of_image("frame_images"),
        sa.PrimaryKeyConstraint("frame_id", "role", "number", name=op.f("pk_frame_images")),
    )
    op.execute(
        "INSERT INTO frame_images SELECT frame_id, 'burst', number, image_sha256 FROM burst_images "
        "UNION ALL SELECT id, 'checked', 1, checked_sha256 FROM frames "
        "WHERE checked_sha256 IS NOT NULL"
    )
    op.drop_table("burst_images")
    if op.get_bind().dialect.name == "sqlite":
        _rebuild_frames()
    else:
        op.drop_column("frames", "checked_sha256")


def _rebuild_frames() -> None:
    """SQLite cannot drop a column with a foreign key. Rows that name a frame are checked at the
    commit, by when each frame is back."""
    op.execute("PRAGMA defer_foreign_keys = ON")
    op.execute(f"CREATE TABLE frames_before AS SELECT {_FRAME} FROM frames")
    op.drop_table("frames")
    op.create_table(
        "frames",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Text()),
        sa.Column("step", sa.Integer()),
        sa.Column("name", sa.Text()),
        sa.Column("image_sha256", sa.Text(), nullable=False),
        sa.Column("stirred_s", sa.Double()),
        sa.Column("temperature_c", sa.Double()),
        sa.Column("viewpoint", sa.Integer()),
        sa.Column("region", sa.JSON(none_as_null=True)),
        sa.Column("taken_at", sa.DateTime(), nullable=False),
        sa.Column("sequence", sa.Integer()),
        _of_run("frames"),
        _of_image("frames"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_frames")),
    )
    op.execute(f"INSERT INTO frames ({_FRAME}) SELECT {_FRAME} FROM frames_before")
    op.drop_table("frames_before")
    op.create_index(op.f("ix_frames_run_id"), "frames", ["run_id"])
    op.create_index(op.f("ix_frames_image_sha256"), "frames", ["image_sha256"])
