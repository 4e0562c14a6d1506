"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

RESULTS_VIEW = """
CREATE VIEW results AS
SELECT r.id AS run_id, r.created_at, r.source, r.status, r.bench, r.vial_id,
       r.solute, r.solute_cas, r.solvent, r.solvent_cas, r.mass_mg,
       COALESCE(b.measured_c, r.temperature_c) AS temperature_c, r.temperature_basis,
       b.kind, b.low_mg_ml, b.high_mg_ml, b.usp_term, b.low_mol_l, b.high_mol_l,
       b.low_g_100g, b.high_g_100g, b.low_mole_fraction, b.high_mole_fraction,
       b.last_undissolved_ml, b.first_clear_ml, b.hold_s, b.flags, r.backend
FROM runs r LEFT JOIN brackets b ON b.run_id = r.id
"""


def upgrade() -> None:
    op.create_table(
        "bench_links",
        sa.Column("bench", sa.Text(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("request", sa.Text(), nullable=True),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("bench", name=op.f("pk_bench_links")),
    )
    op.create_table(
        "images",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_images")),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("backend", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("card", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("bench", sa.Text(), nullable=False),
        sa.Column("vial_id", sa.Text(), nullable=True),
        sa.Column("solute", sa.Text(), nullable=False),
        sa.Column("solute_resolved_name", sa.Text(), nullable=True),
        sa.Column("solute_cas", sa.Text(), nullable=True),
        sa.Column("solute_molar_mass_g_mol", sa.Double(), nullable=True),
        sa.Column("solute_density_g_ml", sa.Double(), nullable=True),
        sa.Column("solute_melting_c", sa.Double(), nullable=True),
        sa.Column("solute_boiling_c", sa.Double(), nullable=True),
        sa.Column("solvent", sa.Text(), nullable=False),
        sa.Column("solvent_resolved_name", sa.Text(), nullable=True),
        sa.Column("solvent_cas", sa.Text(), nullable=True),
        sa.Column("solvent_molar_mass_g_mol", sa.Double(), nullable=True),
        sa.Column("solvent_density_g_ml", sa.Double(), nullable=True),
        sa.Column("solvent_melting_c", sa.Double(), nullable=True),
        sa.Column("solvent_boiling_c", sa.Double(), nullable=True),
        sa.Column("mass_mg", sa.Double(), nullable=False),
        sa.Column("temperature_c", sa.Double(), nullable=False),
        sa.Column("temperature_basis", sa.Text(), nullable=False),
        sa.Column("heated", sa.Boolean(), nullable=False),
        sa.Column("backend", sa.Text(), nullable=False),
        sa.Column("model_path", sa.Text(), nullable=True),
        sa.Column("protocol", sa.JSON(), nullable=False),
        sa.Column("setup", sa.JSON(), nullable=False),
        sa.Column("software_version", sa.Text(), nullable=False),
        sa.Column("prefect_flow_run_id", sa.Text(), nullable=True),
        sa.Column("cancel_requested", sa.Boolean(), nullable=False),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("warning", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sa.UniqueConstraint("vial_id", name=op.f("uq_runs_vial_id")),
    )
    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_runs_bench"), ["bench"], unique=False)
        batch_op.create_index(batch_op.f("ix_runs_created_at"), ["created_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_runs_status"), ["status"], unique=False)

    op.create_table(
        "server",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("preview_key", sa.Text(), nullable=False),
        sa.Column("work_pool", sa.Text(), nullable=False),
        sa.Column("images_mark", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_server")),
    )
    op.create_table(
        "brackets",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("low_mg_ml", sa.Double(), nullable=True),
        sa.Column("high_mg_ml", sa.Double(), nullable=True),
        sa.Column("last_undissolved_ml", sa.Double(), nullable=True),
        sa.Column("first_clear_ml", sa.Double(), nullable=True),
        sa.Column("usp_term", sa.Text(), nullable=False),
        sa.Column("low_mol_l", sa.Double(), nullable=True),
        sa.Column("high_mol_l", sa.Double(), nullable=True),
        sa.Column("low_g_100g", sa.Double(), nullable=True),
        sa.Column("high_g_100g", sa.Double(), nullable=True),
        sa.Column("low_mole_fraction", sa.Double(), nullable=True),
        sa.Column("high_mole_fraction", sa.Double(), nullable=True),
        sa.Column("hold_s", sa.Double(), nullable=True),
        sa.Column("measured_c", sa.Double(), nullable=True),
        sa.Column("flags", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_brackets_run_id")),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_brackets")),
    )
    op.create_table(
        "doses",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("requested_ml", sa.Double(), nullable=False),
        sa.Column("owed_ml", sa.Double(), nullable=False),
        sa.Column("pump_mark", sa.Text(), nullable=False),
        sa.Column("delivered_ml", sa.Double(), nullable=True),
        sa.Column("settled_by", sa.Text(), nullable=True),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("settled_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_doses_run_id")),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("pk_doses")),
    )
    op.create_table(
        "frames",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("step", sa.Integer(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("image_sha256", sa.Text(), nullable=False),
        sa.Column("checked_sha256", sa.Text(), nullable=True),
        sa.Column("stirred_s", sa.Double(), nullable=True),
        sa.Column("temperature_c", sa.Double(), nullable=True),
        sa.Column("viewpoint", sa.Integer(), nullable=True),
        sa.Column("region", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("taken_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["checked_sha256"], ["images.sha256"], name=op.f("fk_frames_checked_sha256")
        ),
        sa.ForeignKeyConstraint(
            ["image_sha256"], ["images.sha256"], name=op.f("fk_frames_image_sha256")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_frames_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_frames")),
    )
    with op.batch_alter_table("frames", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_frames_image_sha256"), ["image_sha256"], unique=False)
        batch_op.create_index(batch_op.f("ix_frames_run_id"), ["run_id"], unique=False)

    op.create_table(
        "jobs",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("place", sa.DateTime(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_sha256", sa.Text(), nullable=True),
        sa.Column("flow_run_id", sa.Text(), nullable=True),
        sa.Column("in_flight", sa.Boolean(), nullable=False),
        sa.Column("pause_requested", sa.Boolean(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_jobs_run_id")),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("idempotency_key", name=op.f("uq_jobs_idempotency_key")),
    )
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_jobs_closed"), ["closed"], unique=False)

    op.create_table(
        "madsci_actions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("bench", sa.Text(), nullable=False),
        sa.Column("args", sa.JSON(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_madsci_actions_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_madsci_actions")),
    )
    op.create_table(
        "prompts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("after_doses", sa.Integer(), nullable=False),
        sa.Column("after_sights", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.Column("most", sa.Double(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("acted_on", sa.Boolean(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("answered_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_prompts_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_prompts")),
        sa.UniqueConstraint("run_id", "number", name=op.f("uq_prompts_run_id_number")),
    )
    op.create_table(
        "steps",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("dose_ml", sa.Double(), nullable=False),
        sa.Column("volume_ml", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("stirred_s", sa.Double(), nullable=True),
        sa.Column("temperature_c", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_steps_run_id")),
        sa.PrimaryKeyConstraint("run_id", "number", name=op.f("pk_steps")),
    )
    op.create_table(
        "webhooks",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.Column("delivered_at", sa.DateTime(), nullable=True),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_webhooks_run_id")),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_webhooks")),
    )
    with op.batch_alter_table("webhooks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_webhooks_due_at"), ["due_at"], unique=False)

    op.create_table(
        "corrections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("frame_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["frame_id"], ["frames.id"], name=op.f("fk_corrections_frame_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_corrections")),
    )
    with op.batch_alter_table("corrections", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_corrections_frame_id"), ["frame_id"], unique=False)

    op.create_table(
        "verdicts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("frame_id", sa.Integer(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("p_dissolved", sa.Double(), nullable=True),
        sa.Column("solid", sa.Double(), nullable=True),
        sa.Column("x0", sa.Integer(), nullable=True),
        sa.Column("y0", sa.Integer(), nullable=True),
        sa.Column("x1", sa.Integer(), nullable=True),
        sa.Column("y1", sa.Integer(), nullable=True),
        sa.Column("judged_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["frame_id"], ["frames.id"], name=op.f("fk_verdicts_frame_id")),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_verdicts_model_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_verdicts")),
    )
    with op.batch_alter_table("verdicts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_verdicts_frame_id"), ["frame_id"], unique=False)

    op.create_table(
        "feature_vectors",
        sa.Column("verdict_id", sa.Integer(), nullable=False),
        sa.Column("named", sa.JSON(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["verdict_id"], ["verdicts.id"], name=op.f("fk_feature_vectors_verdict_id")
        ),
        sa.PrimaryKeyConstraint("verdict_id", name=op.f("pk_feature_vectors")),
    )
    op.execute(RESULTS_VIEW)
