"""Naming a vial sets all that depends on its size, at every front door."""

import json

import pytest

from solscreen.bench.simulator.scenes import scene_with
from solscreen.bench.simulator.vial import Vial
from solscreen.errors import BadInput
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.vials import VIALS
from tests.bench.lab import make_lab  # noqa: F401

SAMPLE = ("--solute", "AB-1", "--solvent", "water")
BY_HAND = "".join(f'{role}.driver = "person"\n' for role in ("pump", "hotplate", "camera"))


@pytest.fixture
def planned(home):
    def plan(toml="", **asked):
        home.config_file.parent.mkdir(exist_ok=True)
        home.config_file.write_text(toml)
        request = TitrationRequest(**{"solute": "AB-1", "solvent": "water", "mass_mg": 8} | asked)
        return plan_run(home, request).protocol

    return plan


def sizes(protocol):
    return protocol["capacity_ml"], protocol["first_ml"], protocol["faintest_solid_mg"]


@pytest.fixture
def titrate(command, gauged, without_prefect):
    def run(vial, mg, mg_ml):
        asked = ("--vial", vial, "--mass-mg", mg, "--sim-solubility-mg-ml", mg_ml)
        return json.loads(
            command("run-titration", *SAMPLE, *asked, "--backend", "gauge", "--json")[0]
        )

    return run


@pytest.mark.parametrize(
    ("vial", "mg", "mg_ml", "widest"), [("hplc", 5, 9, 2), ("4ml", 10, 12, 1.4)]
)
def test_a_few_mg_in_a_small_vial_are_bracketed(titrate, vial, mg, mg_ml, widest):
    run = titrate(vial, mg, mg_ml)
    low, high = run["result"]["low_mg_ml"], run["result"]["high_mg_ml"]
    assert low <= mg_ml <= high < widest * low, run["result"]
    assert run["steps"][0]["dose_ml"] == VIALS[vial].first_ml


def test_a_small_vial_is_never_overfilled_and_may_be_refined_in_a_larger(
    titrate, command, monkeypatch
):
    seen, photograph = [], Vial.photograph
    monkeypatch.setattr(Vial, "photograph", lambda vial: seen.append(vial) or photograph(vial))
    run = titrate("hplc", 8, 1)
    assert seen[-1].size == "hplc" and 1.4 < seen[-1].liquid_ml <= 1.5 - 0.008
    assert run["result"]["kind"] == "below"
    same, larger = (
        json.loads(command("refine", run["id"], *more, "--dry-run", "--json")[0])
        for more in ([], ["--vial", "8ml"])
    )
    assert same["most_solvent_ml"] < 1.5 and 7.8 < larger["most_solvent_ml"] < 8


@pytest.mark.parametrize("name", VIALS)
def test_the_simulator_draws_a_vial_that_holds_it_and_fits_the_picture(name):
    scene, size = scene_with(name, seed=1), VIALS[name]
    vial = scene.vial
    assert vial.bore == pytest.approx(size.bore_mm / 2, abs=0.15)
    assert vial.foot + 1000 * size.capacity_ml / vial.floor_area < vial.body_height
    assert 300 < (vial.body_height + vial.neck_height) * scene.camera.px_per_mm < scene.base[1]


@pytest.mark.parametrize(
    ("default", "bench", "asked", "expected"),
    [
        ("", "", {}, (20, 1, 2)),
        ("", "", {"vial": "HPLC"}, (1.5, 0.2, 0.4)),
        ("", 'vial = "4ml"', {}, (4, 0.3, 0.6)),
        ('vial = "8ml"', "", {}, (8, 0.4, 0.8)),
        ('vial = "8ml"', 'vial = "4ml"', {"vial": "hplc"}, (1.5, 0.2, 0.4)),
        # What is set outright wins.
        ("", "", {"vial": "4 mL", "capacity_ml": 3, "first_ml": 0.5}, (3, 0.5, 0.6)),
        ('vial = "hplc"\nfaintest_solid_mg = 0.1', "", {"vial": "hplc"}, (1.5, 0.2, 0.1)),
        ("capacity_ml = 1.2\nfirst_ml = 0.1", "", {"vial": "hplc"}, (1.2, 0.1, 0.4)),
        ("faintest_solid_mg = 3", "", {"vial": "hplc"}, (1.5, 0.2, 3)),
        # But not what was set for another vial.
        ("capacity_ml = 20.0\nfirst_ml = 1.0", "", {"vial": "hplc"}, (1.5, 0.2, 0.4)),
        ("capacity_ml = 20.0\nfirst_ml = 1.0", 'vial = "hplc"', {}, (1.5, 0.2, 0.4)),
        ('vial = "hplc"\nfaintest_solid_mg = 0.1', "", {"vial": "20ml"}, (20, 1, 2)),
        ('vial = "hplc"\nfaintest_solid_mg = 0.1', "", {"capacity_ml": 40}, (40, 1, 2)),
        (
            "[protocols.big]\ncapacity_ml = 20",
            'vial = "hplc"',
            {"protocol": "big"},
            (1.5, 0.2, 0.4),
        ),
    ],
)
def test_which_setting_wins(planned, default, bench, asked, expected):
    toml = f"[protocols.default]\n{default}\n[benches.lab]\n{bench}\n{BY_HAND}"
    assert sizes(planned(toml, **asked)) == expected


def test_a_pipette_is_set_finer_for_a_small_vial(planned):
    small, usual = planned(bench="phone", vial="hplc"), planned(bench="phone")
    assert (small["resolution_ml"], small["least_dose_ml"]) == (0.01, 0.02)
    assert usual["resolution_ml"] == 0.05


@pytest.mark.parametrize(
    ("toml", "asked", "cause"),
    [
        ("", {"vial": "hplc", "capacity_ml": 20}, "HPLC vial would overflow"),
        ('[protocols.default]\nvial = "4ml"\ncapacity_ml = 20', {}, "4 mL vial would overflow"),
        ('[phone]\nvial = "5ml"', {}, "phone.vial: should be 'hplc', '4ml'"),
        ("[protocols.default]\nvial = [4]", {}, "vial: should be 'hplc', '4ml'"),
        ("", {"vial": "hplc", "mass_mg": 1400}, "leaves no room"),
        ("", {"vial": "hplc", "backend": "assnet"}, "judges a flask"),
    ],
)
def test_what_cannot_be_meant_is_refused(planned, toml, asked, cause):
    with pytest.raises(BadInput, match=cause):
        planned(toml, **asked)


def test_a_coarse_pump_gives_its_own_least_dose_and_says_so(make_lab, command):  # noqa: F811
    lab = make_lab()
    lab.protocol = {}
    lab.change("pump", diameter_mm=38, syringe_ml=140)
    assert lab.plan(vial="hplc", mass_mg=8).protocol["least_dose_ml"] > 0.03
    asked = ("--solute", "AB-1", "--solvent", "ethanol", "--mass-mg", 8, "--vial", "hplc")
    assert "A smaller syringe would narrow it" in command("run-titration", *asked, "--dry-run")[0]


def test_a_dry_run_states_the_range_and_a_run_bears_it_out(command, titrate):
    asked = ("run-titration", *SAMPLE, "--vial", "hplc", "--sim-solubility-mg-ml", 9, "--dry-run")
    assert (
        "8 mg in this 1.5 mL HPLC vial can measure 5.42 to 37.5"
        in command(*asked, "--mass-mg", 8)[0]
    )
    assert "one bound at most" in command(*asked, "--mass-mg", 0.4)[0]
    least, most = json.loads(command(*asked, "--mass-mg", 8, "--json")[0])["measurable_mg_ml"]
    assert titrate("hplc", 8, 1.1 * most)["result"]["kind"] == "at_least"
    assert titrate("hplc", 8, 0.9 * least)["result"]["kind"] == "below"


@pytest.fixture
def campaign(command, tmp_path):
    def dry_run(columns, *cells, more=("--json",), exit_code=0):
        rows = [f"Solute;Solvent;Mass (mg);{columns}", *(f"A;water;8;{cell}" for cell in cells)]
        (plan := tmp_path / "plan.csv").write_text("\n".join(rows))
        asked = ("campaign", plan, "--sim-solubility-mg-ml", 9, "--dry-run", *more)
        out, err = command(*asked, exit_code=exit_code)
        return err if exit_code else json.loads(out) if "--json" in more else out

    return dry_run


def held_ml(rows):
    return [round(row["most_solvent_ml"] * 1.01, 1) for row in rows]


def test_a_plan_names_its_vials(campaign):
    rows = campaign("Vial", "HPLC", "4 mL", "8ml vial", "1,5 mL", "40 mL")
    assert held_ml(rows) == [1.5, 4, 8, 1.5, 40.1]
    assert rows[0]["measurable_mg_ml"] == [5.42, 37.5]
    assert held_ml(campaign("Vial type;Capacity (mL)", "hplc;1.2", "4ml;", ";10")) == [1.2, 4, 10]
    assert "5.42 to 37.5" in campaign("Vial", "hplc", more=())


def test_a_rows_vial_wins_over_the_option(campaign):
    assert held_ml(campaign("Vial", "hplc", "", more=("--json", "--capacity-ml", 20))) == [
        1.5,
        20.1,
    ]
    assert held_ml(campaign("Capacity (mL)", "20", "", more=("--json", "--vial", "4 mL"))) == [
        20.1,
        4,
    ]


@pytest.mark.parametrize(("cell", "cause"), [("2R", "'2R' is not known"), ("", "is empty")])
def test_a_plan_with_a_doubtful_vial_is_refused(campaign, cell, cause):
    assert cause in campaign("Vial", "hplc", cell, exit_code=2)
