import pytest

from solscreen.compounds import identify, identify_solvent, same_compound
from solscreen.titration.compound import Compound


@pytest.mark.parametrize(
    ("name", "resolved"),
    [
        ("Caffeine", "caffeine"),
        ("58-08-2", "caffeine"),
        ("EtOH", "ethanol"),
        ("H2O", "water"),
        ("thf", "tetrahydrofuran"),
        ("DCM", "dichloromethane"),
        ("IPA", "isopropanol"),
        ("ACN", "acetonitrile"),
        ("urea", "urea"),
        ("naphthalene", "naphthalene"),
        ("MeCN", "acetonitrile"),
        ("DMSO", "dimethyl sulfoxide"),
        ("TEA", "triethylamine"),
    ],
)
def test_names_that_chemists_use(name, resolved):
    assert identify(name).resolved_name == resolved


@pytest.mark.parametrize("code", ["AB-1234", "B1", "1", "7a", "CO", "compound 12"])
def test_a_lab_code_is_not_taken_for_a_compound(code):
    assert identify(code).molar_mass_g_mol is None


@pytest.mark.parametrize(
    "name",
    ["Petroleum ether", "benzine", "hexanes", "saline", "formalin", "PEG400", "IMS", "DMI", "HCl"],
)
def test_a_mixture_or_a_doubtful_abbreviation_has_no_boiling_point_to_heat_by(name):
    assert identify_solvent(name, 25) == Compound(name)


def test_a_solvent_has_its_density_at_the_temperature():
    cold, warm = identify_solvent("water", 4), identify_solvent("water", 60)
    assert (cold.density_g_ml, warm.density_g_ml) == pytest.approx((1.000, 0.983), abs=0.001)
    assert (cold.melting_c, cold.boiling_c) == pytest.approx((0, 100), abs=0.1)


def test_two_names_for_one_solvent():
    assert same_compound("EtOH", "Ethanol")
    assert not same_compound("solvent-a", "solvent-b")
