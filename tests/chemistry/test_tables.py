"""Every shipped row, and every hydrate and salt in the reference tables, against other sources."""

import csv
import re
from collections import Counter

import pytest
from chemicals import miscdata, volume
from chemicals.elements import molecular_weight, nested_formula_parser
from chemicals.identifiers import CAS_to_int, check_CAS, get_pubchem_db
from chemicals.phase_change import Tb, Tb_methods, Tm, Tm_methods
from thermo import VolumeLiquid

from solscreen.chemistry.compounds import identify, identify_solvent
from solscreen.chemistry.shipped import rows

WATER_G_MOL = 18.015
SOLVENTS = {row["name"]: row for row in rows("solvents")}
HEAVY = {name: row for name, row in SOLVENTS.items() if "D" in row["formula"]}
LIGHT = {name: row for name, row in SOLVENTS.items() if name not in HEAVY}

# What `chemicals` lacks or has wrong. These rest on makers' data and published solvent guides.
OTHER_BOILING = {"Cyrene", "fluoroethylene carbonate", "N,N'-dimethylpropyleneurea"}
OTHER_MELTING = {"fluoroethylene carbonate"}
OTHER_DENSITY = {
    *("Cyrene", "N,N'-dimethylpropyleneurea", "1,3-dimethyl-2-imidazolidinone"),
    *("hexafluoroisopropanol", "1-methoxy-2-propanol", "propylene glycol methyl ether acetate"),
    "cyclopentyl methyl ether",
}


@pytest.fixture(scope="module")
def listed():
    (tables := get_pubchem_db()).finish_loading()
    return tables


def measured_c(value, methods, cas):
    return [value(cas, method=each) - 273.15 for each in methods(cas) if each != "JOBACK"]


def test_each_row_has_a_sound_cas_number_formula_and_molar_mass(listed):
    for row in (*rows("solvents"), *rows("solids")):
        atoms = nested_formula_parser(row["formula"])
        assert check_CAS(row["cas"]), row
        assert float(row["molar_mass_g_mol"]) == pytest.approx(molecular_weight(atoms), abs=0.001)
        entry = listed.search_CAS(row["cas"])
        if entry and row["name"] != "manganese(II) sulfate":  # Listed as the metal and the acid.
            assert nested_formula_parser(entry.formula) == atoms, row


def test_each_name_belongs_to_one_row_and_finds_it():
    for row in (*rows("solvents"), *rows("solids")):
        others = f"{row['other_names']};{row.get('names_as_a_solvent_only', '')}".split(";")
        find = (lambda name: identify_solvent(name, 25)) if "boiling_c" in row else identify
        for name in filter(None, (row["name"], row["cas"], *others)):
            assert find(name).cas == row["cas"], name


def test_no_boiling_point_is_above_the_measured_ones():
    for name in LIGHT.keys() - OTHER_BOILING:
        ours, theirs = (
            float(LIGHT[name]["boiling_c"]),
            measured_c(Tb, Tb_methods, LIGHT[name]["cas"]),
        )
        assert 2 * sum(each >= ours - 2 for each in theirs) > len(theirs), (name, theirs)
        assert name == "vinylene carbonate" or any(abs(each - ours) <= 4 for each in theirs), name


def test_each_melting_point_has_been_measured():
    for name in LIGHT.keys() - OTHER_MELTING:
        if ours := LIGHT[name]["melting_c"]:
            theirs = measured_c(Tm, Tm_methods, LIGHT[name]["cas"])
            assert any(abs(each - float(ours)) <= 2 for each in theirs), (name, theirs)


def test_each_density_has_been_measured():
    for name in LIGHT.keys() - OTHER_DENSITY:
        row = LIGHT[name]
        if not row["density_g_ml"]:
            continue
        g_mol = float(row["molar_mass_g_mol"])
        volumes = [
            miscdata.common_chemistry_data["Vml"].get(CAS_to_int(row["cas"])),
            VolumeLiquid(CASRN=row["cas"]).T_dependent_property(298.15),
        ]
        theirs = [g_mol / m3 / 1e6 for m3 in volumes if m3]
        theirs.append(miscdata.CRC_organic_data["rho"].get(row["cas"], 0) / 1000)
        # The handbook's value is mostly for 20 °C.
        assert any(abs(each / float(row["density_g_ml"]) - 1) < 0.01 for each in theirs), name


def test_a_deuterated_solvent_boils_melts_and_fills_a_volume_as_its_parent_does():
    for name, heavy in HEAVY.items():
        light = LIGHT["water" if name == "deuterium oxide" else name.rpartition("-d")[0]]
        assert -3 <= float(heavy["boiling_c"]) - float(light["boiling_c"]) <= 1.5, name
        assert float(heavy["melting_c"]) == pytest.approx(float(light["melting_c"]), abs=4), name
        ml_mol = [float(r["molar_mass_g_mol"]) / float(r["density_g_ml"]) for r in (heavy, light)]
        assert ml_mol[0] == pytest.approx(ml_mol[1], rel=0.01), name


def test_densities_agree_with_published_fits(shared):
    with (shared / "data" / "densities.csv").open(encoding="utf-8") as file:
        fits = list(csv.DictReader(file))
    assert len(fits) >= 69
    for fit in fits:
        celsius = 30 if fit["Solvent"] == "tert-butanol" else 20
        published = float(fit["a"]) * (celsius + 273.15) + float(fit["b"])
        ours = identify_solvent(fit["Solvent"], celsius).density_g_ml
        assert ours == pytest.approx(published, rel=0.002), fit["Solvent"]


def test_inorganic_names_and_numbers_give_the_handbooks_molar_mass_or_none():
    handbook = miscdata.CRC_inorganic_data.join(volume.rho_data_CRC_inorg_s_const["Vm"]).dropna(
        subset=["rho", "Vm"]
    )
    found, wrong = 0, []
    # Sulfur has the density of one form and the volume of another.
    for cas, row in handbook.drop("7704-34-9").iterrows():
        for name in (row.Chemical, cas):
            if ours := identify(name).molar_mass_g_mol:
                found += 1
                # P2S5 is P4S10, and a hemihydrate may be written with two formula units.
                ratio = max(ours, row.rho * row.Vm * 1000) / min(ours, row.rho * row.Vm * 1000)
                if min(abs(ratio - whole) for whole in (1, 2)) > 0.005:
                    wrong.append((name, row.Chemical, ours, row.rho * row.Vm * 1000))
    assert wrong == []
    assert found > 1000


def test_every_hydrate_has_its_water_or_no_molar_mass(listed):
    prefixes = ["mono", "di", "tri", "tetra", "penta", "hexa", "hepta", "octa", "nona", "deca"]
    waters = {prefix: count for count, prefix in enumerate(prefixes, 1)}
    waters |= {"hemi": 0.5, "sesqui": 1.5, "dodeca": 12, "octadeca": 18, "": None}
    pattern = re.compile(rf"(.+?),? ({'|'.join(waters)})hydrate")
    seen = Counter()
    for name in {name.lower() for name in listed.name_index if name.endswith("hydrate")}:
        if (match := pattern.fullmatch(name)) and name != "chloral hydrate":
            g_mol = identify(name).molar_mass_g_mol
            seen[bool(g_mol)] += 1
            if g_mol:
                dry = identify(match[1])
                water = waters[match[2]] * WATER_G_MOL
                assert g_mol == pytest.approx(dry.molar_mass_g_mol + water, abs=0.02), name
                entry = dry.cas and listed.search_CAS(dry.cas)
                assert not entry or "O" not in entry.smiles.split("."), name
    assert seen[True] > 300 and seen.total() > 1000


IONS = {
    **{"sodium": "Na", "potassium": "K", "lithium": "Li", "calcium": "Ca", "magnesium": "Mg"},
    **{"zinc": "Zn", "hydrochloride": "Cl", "hcl": "Cl", "hydrobromide": "Br", "chloride": "Cl"},
    **{"bromide": "Br", "iodide": "I", "sulfate": "S", "mesylate": "S", "tosylate": "S"},
    **{"phosphate": "P", "nitrate": "N"},
    **dict.fromkeys(["maleate", "fumarate", "tartrate", "citrate", "acetate", "oxalate"], "O"),
}


def test_every_salt_has_its_ion_or_no_molar_mass(listed):
    pattern = re.compile(rf"([a-z]+) (mono|di|tri)?({'|'.join(IONS)})( salt)?")
    shipped = {row["cas"]: row["formula"] for row in (*rows("solvents"), *rows("solids"))}
    seen = Counter()
    for name in {name.lower() for name in listed.name_index}:
        if match := pattern.fullmatch(name):
            salt = identify(name)
            seen[bool(salt.molar_mass_g_mol)] += 1
            if salt.molar_mass_g_mol:
                formula = shipped.get(salt.cas) or listed.search_name(name).formula
                least = {"di": 2, "tri": 3}.get(match[2], 1)
                assert nested_formula_parser(formula).get(IONS[match[3]], 0) >= least, name
                parent = identify(match[1]).molar_mass_g_mol
                assert not parent or salt.molar_mass_g_mol > parent + 5, name
    assert seen[True] > 2000 and seen.total() > 5000
