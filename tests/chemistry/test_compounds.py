import pytest

from solscreen.chemistry.compounds import check_premix, identify, identify_solvent, same_compound
from solscreen.errors import BadInput
from solscreen.titration.compound import Compound, check_heating, check_liquid


@pytest.mark.parametrize(
    ("name", "resolved"),
    [
        ("Caffeine", "caffeine"),
        ("58-08-2", "caffeine"),
        ("EtOH", "ethanol"),
        ("H2O", "water"),
        ("H₂O", "water"),
        ("ｃａｆｆｅｉｎｅ", "caffeine"),
        ("caffeine.", "caffeine"),
        ("2–propanol\u200b", "isopropanol"),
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
    [
        "Petroleum ether",
        "benzine",
        "hexanes",
        "HCl in ether",
        "formalin",
        "PEG400",
        "IMS",
        "DMI",
        "HCl",
    ],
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


@pytest.mark.parametrize(
    "name",
    [
        "ethanol:water 70:30 v/v",
        "Water/EtOH 3/7 (v/v)",
        "EtOH/H2O (7:3, v/v)",
        "ethanol : water = 70 : 30 (V/V)",
        "ethanol-water (70:30 v:v)",
        "ethanol–water 70:30 by volume",
        "70:30 (v/v) ethanol/water",
        "ethanol + water 0,7:0,3 vol/vol",
        "ethanol/water 70:30% v/v",
        "70% v/v ethanol",
        "70 vol% aq. ethanol",
        "Ethanol 70% (v/v)",
        "70% (v/v) EtOH in water",
        "30% water / 70% ethanol v/v",
        "ethanol (70%), water (30%) v/v",
        "64-17-5:7732-18-5 70:30 v/v",
    ],
)
def test_one_premix_however_it_is_written(name):
    assert identify_solvent(name, 25).resolved_name == "ethanol:water 70:30 v/v"
    assert same_compound(name, "water:ethanol 30:70 v/v")


@pytest.mark.parametrize(
    ("name", "resolved"),
    [
        ("ethanol:water 70:30 w/w", "ethanol:water 70:30 w/w"),
        ("70 wt% ethanol", "ethanol:water 70:30 w/w"),
        ("ethanol:water 30:70 v/v", "water:ethanol 70:30 v/v"),
        ("2-propanol-water 1:2 mol/mol", "water:isopropanol 66.7:33.3 mol/mol"),
        ("water/MeOH/1,4-dioxane 2:1:1 v/v/v", "water:1,4-dioxane:methanol 50:25:25 v/v"),
        ("PEG 400:water 40:60 v/v", "water:PEG 400 60:40 v/v"),
        ("ethanol:water 100:0 v/v", "ethanol"),
    ],
)
def test_another_basis_or_ratio_is_another_solvent(name, resolved):
    assert identify_solvent(name, 25).resolved_name == resolved
    assert not same_compound(name, "ethanol:water 70:30 v/v")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ethanol:water 70:30", "by volume or by weight"),
        ("70% ethanol", "by volume or by weight"),
        ("ethanol/water", "each part"),
        ("ethanol:water 70:20:10 v/v", "each part"),
        ("70% ethanol, 40% water v/v", "each part"),
        ("10% v/v DMSO", "each part"),
        ("ethanol:water 0:0 v/v", "each part"),
        ("ethanol:EtOH 1:1 v/v", "twice"),
    ],
)
def test_a_mixture_that_could_mean_two_things_gets_no_composition(name, cause):
    with pytest.raises(BadInput, match=cause):
        check_premix(name)
    assert identify_solvent(name, 25) == Compound(name)
    assert not same_compound(name, "ethanol:water 70:30 v/v")


@pytest.mark.parametrize(
    "name",
    ["A/B 1:2", "5% w/v AB-12", "PBS + 50% acetone", "12 M HCl", "/"],
)
def test_other_names_with_numbers_stay_names(name):
    assert identify_solvent(name, 25) == Compound(name)


@pytest.mark.parametrize(
    ("name", "azeotrope_c"),
    [
        ("ethanol:water 96:4 w/w", 78.2),
        ("toluene:water 80:20 w/w", 84.1),
        ("hexane:methanol 73:27 w/w", 50.0),
    ],
)
def test_a_premix_is_heated_well_short_of_its_azeotrope(name, azeotrope_c):
    solvent = identify_solvent(name, 25)
    assert azeotrope_c - 12 < solvent.boiling_c <= azeotrope_c + 0.5
    assert (solvent.density_g_ml, solvent.molar_mass_g_mol) == (None, None)
    with pytest.raises(BadInput, match="below each of its parts"):
        check_heating(solvent, azeotrope_c - 9)


def test_a_premix_with_an_unknown_part_is_not_heated_but_serves_at_room_temperature():
    solvent = identify_solvent("PEG 400:water 40:60 v/v", 25)
    check_liquid(solvent, 25)
    check_liquid(identify_solvent("DCM:diethyl ether 1:1 v/v", 25), 25)
    with pytest.raises(BadInput, match="not known"):
        check_heating(solvent, 30)
    with pytest.raises(BadInput, match="its water boils"):
        check_liquid(solvent, 105)
