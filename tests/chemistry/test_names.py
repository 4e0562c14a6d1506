"""What a chemist is told of her names, by a dry run or a run."""

import json

import pytest

from solscreen.chemistry.compounds import identify, identify_solvent, same_compound
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen_db.records import read_run
from tests.support.stored_runs import BENCH, stored_run


@pytest.fixture
def dry_run(command):
    def run(solvent="water", celsius=25, solute="caffeine", refused=False):
        names = ("--solute", solute, "--solvent", solvent, "--temperature-c", celsius)
        simulated = ("--bench", "simulator", "--sim-solubility-mg-ml", 10)
        out, err = command(
            "run-titration", *names, *simulated, "--dry-run", "--json", exit_code=2 * refused
        )
        return " ".join(err.split()) if refused else json.loads(out)

    return run


@pytest.fixture
def configure(home):
    def write(text):
        home.home.mkdir(exist_ok=True)
        home.config_file.write_text(text, encoding="utf-8")

    return write


@pytest.mark.parametrize(
    ("solvent", "hottest_c"),
    [
        ("dichloromethane-d2", 29),
        ("CD2Cl2", 29),
        ("d2-DCM", 29),
        ("1665-00-5", 29),
        ("chloroform-d", 50),
        ("deuterated chloroform", 50),
        ("benzene-d6", 69),
        ("DMPU", 236),
        ("Cyrene", 193),
        ("1,1-dichloroethane", 46),
        ("TBME", 45),
        ("FaSSIF", 90),
        ("0.1 M HCl", 90),
        ("50 mM phosphate buffer, pH 6.8", 90),
        ("PBS + 1% DMSO", 90),
        ("10 mM ammonium bicarbonate", 90),
        ("2 M ammonium sulfate", 90),
        ("1 M LiPF6 in EC:DMC 1:1 v/v", 79),
        ("PBS:acetone 1:1 v/v", 38),
    ],
)
def test_a_solvent_runs_from_the_rooms_temperature_to_its_limit(dry_run, solvent, hottest_c):
    assert dry_run(solvent, 25)["temperature_c"] == 25
    assert dry_run(solvent, hottest_c)["temperature_c"] == hottest_c
    assert "too hot" in dry_run(solvent, hottest_c + 2, refused=True)


@pytest.mark.parametrize(
    "solvent",
    [
        *("dichloroethylene", "trichloroethane", "dichloroethane", "TCE", "hydrogen peroxide"),
        *("37% HCl", "2 M HCl in diethyl ether", "PBS + 50% acetone", "buffer A", "1 M LiPF6"),
        *("28% ammonia", "DCM (methanol)", "ethanol (IMS)", "DMSO-d5"),
        *("28% ammonium hydroxide", "aqueous ammonium hydroxide", "saturated ammonium carbonate"),
    ],
)
def test_a_doubtful_solvent_is_never_heated(dry_run, solvent):
    assert "is not known" in dry_run(solvent, 30, refused=True)


def test_an_estimate_is_no_limit():
    from chemicals.phase_change import Tb_methods, Tm_methods

    assert Tb_methods("3470-98-2") == Tm_methods("3470-98-2") == ["JOBACK"]
    solvent = identify_solvent("3470-98-2", 25)
    assert solvent.cas and (solvent.boiling_c, solvent.melting_c) == (None, None)


@pytest.mark.parametrize("solvent", ["EC:DMC 100:0 w/w", "EC:DMC 97:3 w/w", "EC/EMC 97:3 v/v"])
def test_a_frozen_premix_is_refused(dry_run, solvent):
    assert "freezes at 3" in dry_run(solvent, 25, refused=True)
    assert dry_run(solvent, 45) and dry_run("EC:DMC 1:1 w/w", 25)


def test_a_dry_run_gives_the_solutes_molar_mass_or_null(dry_run):
    found = dry_run(solute="magnesium chloride hexahydrate")["molar_mass_g_mol"]
    assert found == pytest.approx(203.30, abs=0.01)
    assert dry_run(solute="control")["molar_mass_g_mol"] is None


@pytest.mark.parametrize(
    ("name", "g_mol"),
    [
        *[("MgCl₂·6H₂O", 203.30), ("7791-18-6", 203.30), ("CuSO4.5H2O", 249.69)],
        *[("copper(II) sulphate pentahydrate", 249.69), ("calcium sulfate hemihydrate", 145.15)],
        *[("Na2HPO4 x 12 H2O", 358.14), ("citric acid monohydrate", 210.14), ("borax", 381.37)],
        *[("citric acid, anhydrous", 192.12), ("α-lactose monohydrate", 360.31)],
        *[("phenytoin sodium", 274.25), ("diclofenac sodium", 318.13), ("metformin HCl", 165.62)],
        *[("copper acetate", 181.63), ("copper(I) acetate", 122.59), ("TEGDME", 222.28)],
        *[("LiPF6", 151.91), ("LiTFSI", 287.09), ("NaFSI", 203.12), ("LiCl", 42.39)],
        *[("LiFSI", 187.07), ("NaTFSI", 303.14), ("LiBOB", 193.79), ("K2Cr2O7", 294.18)],
        *[("paracetamol", 151.16), ("acetylsalicylic acid", 180.16), ("alanine", 89.09)],
        *[("cyclosporin A", 1202.61), ("dextrose monohydrate", 198.17), ("prednisolone", 360.44)],
    ],
)
def test_molar_masses_from_the_bottle(name, g_mol):
    assert identify(name).molar_mass_g_mol == pytest.approx(g_mol, abs=0.02)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "control",
            "balance",
            "stop",
            "selective",
            "cyclone",
            "mandate",
            "angel dust",
            "EC",
            "PC",
        ),
        *("magnesium chloride hydrate", "sodium phosphate", "sodium phosphate dodecahydrate"),
        *("morphine sulfate", "chlorpheniramine maleate", "saccharin sodium", "atropine sulfate"),
        *("iron chloride", "acetate", "dichloroethylene", "caffeine-d9", "caffeine (HCl)"),
        *("ammonium molybdate tetrahydrate", "cadmium sulfate octahydrate"),
    ],
)
def test_a_doubtful_solute_has_no_molar_mass(name):
    assert identify(name).molar_mass_g_mol is None


@pytest.mark.parametrize(
    ("name", "full_name", "g_ml"),
    [
        ("IPAc", "isopropyl acetate", 0.867),
        ("TBME", "methyl tert-butyl ether", 0.735),
        ("CPME", "cyclopentyl methyl ether", 0.858),
        ("MeTHF", "2-methyltetrahydrofuran", 0.849),
        ("i-PrOH", "2-propanol", 0.781),
        ("PhMe", "toluene", 0.862),
        ("DCE", "1,2-dichloroethane", 1.246),
        ("Dichloromethane (DCM)", "methylene chloride", 1.316),
        ("ethanol, absolute", "ethanol", 0.785),
        ("dry THF (99.9%)", "tetrahydrofuran", 0.882),
        ("DMC", "dimethyl carbonate", 1.063),
        ("EMC", "ethyl methyl carbonate", 1.007),
        ("PC", "propylene carbonate", 1.200),
        ("NMP", "N-methylpyrrolidone", 1.028),
        ("DMA", "N,N-dimethylacetamide", 0.936),
        ("γ-butyrolactone", "GBL", 1.124),
    ],
)
def test_solvents_as_chemists_write_them(name, full_name, g_ml):
    assert same_compound(name, full_name)
    assert identify_solvent(name, 25).density_g_ml == pytest.approx(g_ml, abs=0.002)


def test_mass_units_use_the_density_at_the_pump(store, gauged, command):
    hot = {"temperature_c": 60, "sim_solubility_mg_ml": 10, "step_percent": 100}
    run = read_run(store, stored_run(store, solute="paracetamol", solvent="ethanol", **hot))
    for bound in ("low", "high"):
        g_kg = getattr(run.result, f"{bound}_mg_ml") / 0.785
        assert getattr(run.result, f"{bound}_g_100g") == pytest.approx(g_kg / 10, rel=0.01)
        assert getattr(run.result, f"{bound}_mol_kg") == pytest.approx(g_kg / 151.16, rel=0.01)
    shown, _ = command("show", run.id)
    assert all(words in shown for words in ("0.785 g/mL at 25 °C", "(molality)", "(not molarity)"))
    assert "not molarity" in command("results", "--csv")[0]
    assert "not molarity" in command("results", "--json")[0]


@pytest.mark.parametrize(
    ("settings", "g_ml"),
    [("room_c = 15", 0.794), ("room_c = 60", 0.785), ("room_c = 4\nsolvent_c = 4", 0.8035)],
    ids=["a cool room", "a bath", "a cold room"],
)
def test_the_solvent_is_metered_in_the_room_and_not_in_a_bath(home, configure, settings, g_ml):
    configure(BENCH + settings)
    run = plan_run(home, TitrationRequest(solute="urea", solvent="ethanol", mass_mg=50))
    assert run.solvent.density_g_ml == pytest.approx(g_ml, abs=0.001)


OWN = """
[compounds."AB-1234"]
molar_mass_g_mol = 400

[compounds."PEG 400"]
density_g_ml = 1.125
boiling_c = 200

[compounds."ethanol:water 50:50 w/w"]
density_g_ml = 0.910

[compounds.DMC]
molar_mass_g_mol = 338.35
"""


def test_a_labs_own_compounds_and_media(store, gauged, configure, dry_run):
    configure(OWN)
    assert dry_run("peg 400", 80, "ab-1234")["molar_mass_g_mol"] == 400
    assert "too hot" in dry_run("PEG 400:water 1:1 v/v", 89, refused=True)
    assert dry_run("PEG 400:water 1:1 v/v", 37)
    assert dry_run(solute="DMC")["molar_mass_g_mol"] == 338.35
    assert dry_run(solute="dimethyl carbonate")["molar_mass_g_mol"] == pytest.approx(
        90.08, abs=0.01
    )

    asked = {"solute": "AB-1234", "solvent": "H2O/EtOH 1:1 (w/w)", "step_percent": 100}
    result = read_run(store, stored_run(store, **asked, sim_solubility_mg_ml=30)).result
    mol_kg = result.low_mg_ml / 0.910 / 400
    solvent_mol_kg = 500 / 46.07 + 500 / 18.015
    assert result.low_mol_kg == pytest.approx(mol_kg, rel=0.01)
    assert result.low_mole_fraction == pytest.approx(mol_kg / (mol_kg + solvent_mol_kg), rel=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[compounds.EtOH]\nboiling_c = 173", "ethanol boils by 78.3 °C"),
        ("[compounds.X1]\ndensity_g_ml = 1120", 'compounds."X1".density_g_ml'),
        ("[compounds.X1]\nboiling_c = true", 'compounds."X1".boiling_c'),
        ("[compounds.X1]\nmolar_mass = 12", "did you mean molar_mass_g_mol"),
        ("[compounds.X1]", "give at least one of"),
        ("[compounds.X1]\nmelting_c = 80\nboiling_c = 20", "below boiling_c"),
        ("[compounds.pH7.4]\nboiling_c = 100", "name in quotes"),
        ("[compounds]\nX1 = 300", "name in quotes"),
        ("[compounds]\nx1.boiling_c = 50\nX1.boiling_c = 60", "are one name"),
        ("[compounds]\nEtOH.density_g_ml = 0.8\nethanol.density_g_ml = 0.7", "ethanol twice"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_cause(configure, dry_run, text, cause):
    configure(text)
    assert cause in dry_run("ethanol", refused=True)


def test_a_pump_is_not_asked_for_a_solvent_that_is_solid_in_it(configure, command):
    configure("""
        [benches.robot]
        hotplate = { driver = "ika", port = "COM4", sensor = "probe" }
        camera = { driver = "usb" }
        pump = {driver = "ne1000", port = "COM3", solvent = "EC", diameter_mm = 19, syringe_ml = 20}
    """)
    asked = ("--solute", "LiCl", "--solvent", "EC", "--temperature-c", 50, "--mass-mg", 50)
    assert "solid in a pump" in command("run-titration", *asked, "--dry-run", exit_code=2)[1]
