"""Molality, and stored results put right.

Until now, mass units used the solvent's density at the vial's temperature and not where it was
metered, and some hydrates, salts and abbreviations were taken for another compound. What is changed
here is kept in `runs.corrected_from`. No bound in mg/mL changes.
"""

from functools import cache
from math import isclose

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

RESULTS_VIEW = """
VIEW results AS
SELECT r.id AS run_id, r.created_at, r.source, r.status, r.bench, r.vial_id,
       r.solute, r.solute_cas, r.solvent, r.solvent_cas, r.mass_mg,
       COALESCE(b.measured_c, r.temperature_c) AS temperature_c, r.temperature_basis,
       b.kind, b.low_mg_ml, b.high_mg_ml, b.usp_term, b.low_mol_l, b.high_mol_l,
       b.low_g_100g, b.high_g_100g, b.low_mole_fraction, b.high_mole_fraction,
       b.last_undissolved_ml, b.first_clear_ml, b.hold_s, b.flags, r.backend,
       b.low_mol_kg, b.high_mol_kg,
       CAST('solvent added (mol_l is not molarity)' AS TEXT) AS per_volume_of
FROM runs r LEFT JOIN brackets b ON b.run_id = r.id
"""

USUAL_ROOM_C = 25.0


def upgrade() -> None:
    for role in ("solute", "solvent"):
        op.add_column("runs", sa.Column(f"{role}_density_c", sa.Double(), nullable=True))
    op.add_column("runs", sa.Column("corrected_from", sa.JSON(none_as_null=True), nullable=True))
    for bound in ("low", "high"):
        op.add_column("brackets", sa.Column(f"{bound}_mol_kg", sa.Double(), nullable=True))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW results")
        op.execute(f"CREATE {RESULTS_VIEW}")
    else:  # This keeps the grants on it, and a lab's views that are built on it.
        op.execute(f"CREATE OR REPLACE {RESULTS_VIEW}")
    _correct_runs(op.get_bind())


def _correct_runs(connection) -> None:
    rows = connection.execute(
        sa.text("SELECT * FROM runs r LEFT JOIN brackets b ON b.run_id = r.id")
    )
    for then in rows.mappings().all():
        run = _solute(then) | _solvent(then)
        bracket = _bracket(then, {**then, **run}, mended=_was(then, run)) if then["kind"] else {}
        if was := _was(then, run):
            run["corrected_from"] = was | {name: then[name] for name in bracket if then[name]}
        _update(connection, "runs", "id", then["id"], run)
        _update(connection, "brackets", "run_id", then["id"], bracket)


def _solute(then) -> dict:
    from solscreen.chemistry.compounds import identify

    if not then["solute_cas"]:
        return {}
    today, g_mol = identify(then["solute"]), then["solute_molar_mass_g_mol"]
    if _same(today.molar_mass_g_mol, g_mol):
        return {}
    listed_g_mol = _listed_g_mol(then["solute_cas"])
    if _same(today.molar_mass_g_mol, listed_g_mol):
        return {}
    given = g_mol != listed_g_mol  # With --molar-mass, which stands.
    return {
        "solute_resolved_name": today.resolved_name,
        "solute_cas": today.cas,
        "solute_molar_mass_g_mol": g_mol if given else today.molar_mass_g_mol,
    }


def _solvent(then) -> dict:
    if not then["solvent_cas"]:
        return {}
    celsius = _metered_c(then)
    today = _identify_solvent(then["solvent"], celsius)
    density = {"solvent_density_g_ml": today.density_g_ml, "solvent_density_c": today.density_c}
    if not _same(today.molar_mass_g_mol, then["solvent_molar_mass_g_mol"]):
        names = ("resolved_name", "cas", "molar_mass_g_mol", "melting_c", "boiling_c")
        return density | {f"solvent_{name}": getattr(today, name) for name in names}
    stored = then["solvent_density_g_ml"]
    if stored and today.melting_c is not None and celsius <= today.melting_c:
        return {"solvent_density_c": then["temperature_c"]}  # It can only have been metered warm.
    stands = today.density_g_ml is None or _same(today.density_g_ml, stored)
    if stored and stands and celsius == then["temperature_c"]:
        return {"solvent_density_c": celsius}
    return density


def _metered_c(then) -> float:
    """The room's temperature was not stored, but a vial that nothing warmed stood at it."""
    if then["bench"] in ("simulator", "replay"):
        return USUAL_ROOM_C
    least_c, most_c = (18, 28) if then["heated"] else (10, 35)
    return then["temperature_c"] if least_c <= then["temperature_c"] <= most_c else USUAL_ROOM_C


def _bracket(then, run, mended) -> dict:
    from solscreen.titration.units import round_down, round_up

    solute_g_mol, solvent_g_mol = run["solute_molar_mass_g_mol"], run["solvent_molar_mass_g_mol"]
    density, bracket = run["solvent_density_g_ml"], {}
    for bound, tighter, outwards in (("low", max, round_down), ("high", min, round_up)):
        if not (mg_ml := then[f"{bound}_mg_ml"]):
            continue
        # Each stored bound was rounded outwards, so the tighter of two still holds.
        if g_100g := then[f"{bound}_g_100g"]:
            mg_ml = tighter(mg_ml, g_100g * 10 * then["solvent_density_g_ml"])
        mol_l = solute_g_mol and mg_ml / solute_g_mol
        mol_kg = mol_l and density and mol_l / density
        values = {
            "mol_kg": mol_kg,
            "g_100g": density and mg_ml / (10 * density),
            "mole_fraction": mol_kg and solvent_g_mol and mol_kg / (mol_kg + 1000 / solvent_g_mol),
            "mol_l": mol_l,
        }
        rests_on = {
            "g_100g": {"solvent_density_g_ml"},
            "mol_l": {"solute_molar_mass_g_mol"},
            "mole_fraction": {
                *("solvent_density_g_ml", "solute_molar_mass_g_mol", "solvent_molar_mass_g_mol")
            },
        }
        for unit, value in values.items():
            if then[f"{bound}_{unit}"] is None or rests_on[unit] & mended.keys():
                bracket[f"{bound}_{unit}"] = value and outwards(value)
    return bracket


def _was(then, now: dict) -> dict:
    return {name: then[name] for name in now if then[name] not in (None, now[name])}


def _same(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and isclose(a, b, rel_tol=0.002)


@cache
def _identify_solvent(name: str, celsius: float):
    from solscreen.chemistry.compounds import identify_solvent

    return identify_solvent(name, celsius)


def _listed_g_mol(cas: str) -> float | None:
    from chemicals.identifiers import get_pubchem_db

    entry = get_pubchem_db().search_CAS(cas)
    return entry.MW if entry else None


def _update(connection, name: str, key: str, run_id: str, values: dict) -> None:
    if values:
        columns = (sa.column(c, sa.JSON() if c == "corrected_from" else None) for c in values)
        table = sa.table(name, sa.column(key), *columns)
        connection.execute(table.update().where(table.c[key] == run_id).values(values))
