import json

import pytest
from openpyxl import Workbook

from solscreen.campaigns.dry_run import estimates, needs_of
from solscreen.errors import BadInput
from tests.campaigns.lab import plan
from tests.support.command import ROOT

HEADER = "solute,solvent,mass_mg,temperature_c,replicates\n"


@pytest.fixture
def dry_run(command, tmp_path):
    def run(text, *options, exit_code=0):
        (file := tmp_path / "plan.csv").write_text(text, encoding="utf-8")
        out, err = command("campaign", file, "--dry-run", "--json", *options, exit_code=exit_code)
        return err if exit_code else json.loads(out)

    return run


@pytest.mark.parametrize("name", ["clean.csv", "european.csv", "titled.tsv", "workbook.xlsx"])
def test_one_plan_however_it_was_saved(command, shared, home, name):
    rows = json.loads(command("campaign", shared / "plans" / name, "--dry-run", "--json")[0])
    keys = ("solute_taken_as", "solvent_taken_as", "mass_mg", "temperature_c")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("caffeine", "ethanol", 50.5, 25),
        ("caffeine", "water", 120, 25),
        ("caffeine", "water", 120, 25),
        ("benzimidazole", "acetone", 200, 25),
    ]
    assert not home.home.exists()


def test_the_bad_plans_are_refused_and_start_nothing(command, shared, home):
    assert "no unit" in command("campaign", shared / "plans/bad_no_unit.csv", exit_code=2)[1]
    said = command("campaign", shared / "plans/bad_rows.csv", exit_code=2)[1]
    assert "line 3: Mass: should be greater than 0" in said
    assert "line 4: acetone boils" in said and "line 2" not in said
    assert not home.home.exists()


@pytest.mark.parametrize(
    "text",
    [
        "solute,solvent,mass,temperature\ncaffeine,water,0.05 g,40 °C\n",
        "Compound;Solvent;Weight [µg];T/K\ncaffeine;water;50000;313,15\n",
        "Solute,Solvent,Mass in mg,Temp (°F),Lot,Notes\ncaffeine,water,50,104,7,x\n,,,,8,\n",
        "solute,solvent,mass,temperature\n,,(g),(°C)\ncaffeine,water,0.05,40\n",
        "solute,solvent,Target mass (mg),Temperature (ºC),Replicates\ncaffeine,water,50mg,40℃,\n",
    ],
)
def test_units_are_converted_wherever_they_stand(dry_run, text):
    [row] = dry_run(text)
    assert (row["mass_mg"], row["temperature_c"]) == (50, 40)


@pytest.mark.parametrize("heading", ["Vial (mL)", "Vial size (mL)", "capacity_ml"])
def test_a_small_vial_is_not_overfilled(dry_run, heading):
    [row] = dry_run(f"Vial,solute,solvent,mass_mg,{heading}\nA1,caffeine,ethanol,50,4")
    assert row["solvent_ml"] < 4


def test_every_faulty_row_is_named_at_once(dry_run):
    rows = {
        "caffeine,water,lots,hot,1": "Mass must be a number, not 'lots'. Temperature must",
        "caffeine,water,50 mL,25,1": "unknown unit",
        "caffeine,water,,25,1": "mass is missing",
        "caffeine,water,50,,1": "temperature is empty",
        ",water,50,25,1": "Solute: is missing",
        "caffeine,water,50,5,25,1": "more cells",
        "caffeine,water,50,25,1.5": "Replicates",
        "caffeine,water,50,25,0": "Replicates",
        "caffeine,water,50,25,21": "Replicates",
        "caffeine,#REF!,50,25,1": "Solvent is #REF!",
        "caffeine,ethanol:water 70:30,50,25,1": "by volume or by weight",
        "caffeine,ethanol:water 70:30 v/v,50,65,1": "below each of its parts",
        "caffeine,toluene,50,25,1": "knows no solubility",
        "caffeine,water,50000,25,1": "no room",
    }
    said = dry_run(HEADER + "\n".join(rows), exit_code=2).splitlines()
    assert f"{len(rows)} faults" in said[0]
    for number, cause in enumerate(rows.values(), 2):
        assert f"line {number}: " in said[number - 1] and cause in said[number - 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("solute,solvent,mass_mg,temprature\ncaffeine,water,50,40", "If it is 'Temperature (°C)'"),
        ("solute,solvent,mass_mg,replicate\ncaffeine,water,50,2", "If it is 'Replicates'"),
        ("solute,solvent,Einwaage (mg)\ncaffeine,water,70", "If it is 'Mass (mg)'"),
        ("solute,solvent,mass (kg)\ncaffeine,water,70", "If it is 'Mass (mg)'"),
        ("solute,solvent,mass_mg,Mass (g)\ncaffeine,water,50,1", "two columns for Mass"),
        ("solute,solvent,mass_mg,Co-solvent\ncaffeine,water,50,ethanol", "would be ignored"),
        ("solute,solvent,mass_mg,Vial (mL)\ncaffeine,water,9,4\ncaffeine,water,9,", "is empty"),
        (
            "solute,solvent,threshold_mg_ml\ncaffeine,water,10\ncaffeine,H2O,50",
            "this pair the threshold 10",
        ),
        (HEADER, "no rows"),
        (HEADER + "caffeine,water,50,25,1\n" * 1001, "at most 1,000"),
        (HEADER + "caffeine,water,50,25,20\n" * 51, "at most 1,000"),
        (HEADER + " " * 2_000_000, "limit of 2 MB"),
    ],
    ids=lambda value: value[:45],
)
def test_a_doubtful_or_oversized_sheet_is_refused(dry_run, text, cause):
    assert cause in dry_run(text, exit_code=2)


def test_options_fill_only_what_a_row_leaves_out(dry_run):
    text = HEADER + "caffeine,water,120,30,1\ncaffeine,ethanol,,,\ncaffeine,water,9,RT,1"
    rows = dry_run(
        text, "--mass-mg=40", "--temperature-c=25", "--temperature-c=45", "--replicates=2"
    )
    assert [(row["mass_mg"], row["temperature_c"], row["replicate"]) for row in rows] == [
        *[(120, 30, 1), (40, 25, 1), (40, 25, 2), (40, 45, 1), (40, 45, 2), (9, 25, 1)]
    ]


def test_a_grid_is_every_pair(command):
    grid = ["--solutes", "caffeine", "AB-1", "--solvents", "water,ethanol", "1,4-dioxane"]
    out, _ = command("campaign", *grid, "--sim-solubility-mg-ml=9", "--dry-run", "--json")
    assert [(row["solute"], row["solvent"]) for row in json.loads(out)] == [
        (solute, solvent)
        for solute in ("caffeine", "AB-1")
        for solvent in ("water", "ethanol", "1,4-dioxane")
    ]
    assert "both solutes and" in command("campaign", *grid[:3], exit_code=2)[1]
    assert "--replicates" in command("campaign", *grid, "--replicates=0", exit_code=2)[1]


def test_an_expected_value_suggests_a_mass_and_sharpens_the_estimate(dry_run):
    text = "solute,solvent,Mass (mg),Expected (mg/mL)\ncaffeine,water,,20\ncaffeine,water,50,\n"
    guessed, blind = dry_run(text)
    assert 2 < guessed["mass_mg"] / 20 < 15
    assert guessed["solvent_ml"] == pytest.approx(guessed["mass_mg"] / 20, rel=0.25)
    assert 19 < blind["solvent_ml"] == blind["most_solvent_ml"] < 20 and blind["minutes"] > 0


def test_the_papers_pairs_clear_inside_the_vial(command):
    out, _ = command("campaign", ROOT / "examples/papers.csv", "--dry-run")
    assert "SIMULATED" in out and "Nothing was started" in out and out.count("simulator") == 6


def test_simulated_replicates_differ(home):
    rows = plan(home, {"replicates": 2}, {}, {"seed": 40, "replicates": 2}, seed=7).rows
    assert [row.request.seed for row in rows] == [7, 8, 9, 40, 41]


def test_rows_go_to_the_benches_that_can_do_them(benches, home):
    person = {role: {"driver": "person"} for role in ("pump", "hotplate", "camera")}
    benches.add("left")
    benches.add("right", "water:EtOH 30:70 v/v", "cavro", ["ethanol"])
    benches.describe("hands", person | {"emulated": True})
    solvents = ["EtOH", "70% v/v ethanol", "ethanol:water 70:30 w/w"]
    planned = plan(home, *({"solvent": name} for name in solvents), {"temperature_c": 5})
    assert [row.benches for row in planned.rows] == [["left", "right"], ["right"], *[["hands"]] * 2]

    rows = estimates(plan(home, {}, {}))
    assert needs_of(rows).hours[1] == pytest.approx(
        (rows[0].most_minutes + rows[0].doses * 13 / 60) / 60
    )
    with pytest.raises(BadInput, match="left has ethanol, not water"):
        plan(home, {"solvent": "water"}, benches=["left"])
    with pytest.raises(BadInput, match="cannot be shared"):
        plan(home, {}, benches=["left", "simulator"])
    benches.describe("hands", person)
    assert plan(home, {}).rows[0].benches == ["hands"]


@pytest.mark.parametrize(
    ("row", "causes"),
    [
        ("caffeine,acetone,lots,60,0", ["Mass must be a number", "Replicates", "acetone boils"]),
        ("caffeine,acetone,50000,60,1", ["no room", "acetone boils"]),
        ("caffeine,acetone,,60,1", ["mass is missing", "acetone boils"]),
        ("caffeine,toluene,0,hot,1", ["Temperature must", "Mass: should", "knows no solubility"]),
        ("caffeine,#REF!,-1,25,1", ["Solvent is #REF!", "Mass: should"]),
    ],
)
def test_a_rows_first_mistake_hides_no_other(dry_run, row, causes):
    said = dry_run(HEADER + row, exit_code=2).splitlines()[1]
    assert [cause for cause in causes if cause not in said] == []
    assert "is missing." not in said.replace("mass is missing", "") and "unread" not in said


def test_misspelt_headings_hide_no_row(dry_run):
    text = "Solute,Solvnet,Mas (g),Temprature\ncaffeine,water,0.05,25\ncaffeine,acetone,x,60\n"
    first, *said = dry_run(text, exit_code=2).splitlines()
    assert "4 faults" in first
    for line, cause in zip(
        said, ["'Solvent'", "'Mass (mg)'", "'Temperature", "line 3"], strict=True
    ):
        assert cause in line
    assert "Mass must be a number" in said[3] and "acetone boils" in said[3]


def test_choosing_the_simulator_keeps_every_row_off_real_benches(benches, home, command, tmp_path):
    benches.add("rehearsal")
    benches.describe("left", benches.tables["rehearsal"] | {"emulated": False, "clock_speed": 1})
    (file := tmp_path / "plan.csv").write_text(
        "Solute,Solvent,Mass (mg),Temp,Bench\ncaffeine,ethanol,50,25,left\ncaffeine,ethanol,50,,\n"
    )
    asked = ("campaign", file, "--dry-run", "--json")
    out, said = command(*asked, "--bench=simulator", "--temperature-c=24")
    assert [(row["benches"], row["source"]) for row in json.loads(out)] == [
        (["simulator"], "simulated")
    ] * 2
    assert "none on the plan's own bench" in said
    assert "Temperature (°C), 24, is not used for 1 of the 2 rows" in said
    assert "line 2: left is a real bench" in command(*asked, "--bench=rehearsal", exit_code=2)[1]


def test_a_workbook_with_two_plans_says_how_to_choose(command, tmp_path):
    book = Workbook()
    for sheet, solvent in [(book.active, "water"), (book.create_sheet("Week 2"), "ethanol")]:
        sheet.append(["Solute", "Solvent"])
        sheet.append(["caffeine", solvent])
    book.save(file := tmp_path / "plans.xlsx")
    assert "'Week 2'. Choose one with --sheet" in command("campaign", file, exit_code=2)[1]
    assert "It has 'Sheet', 'Week 2'" in command("campaign", file, "--sheet=2", exit_code=2)[1]
    assert "ethanol" in command("campaign", file, "--sheet=Week 2", "--dry-run")[0]


def test_another_lot_is_another_plan_but_another_note_is_not(home):
    bare, noted, lot = (
        plan(home, row).sha256 for row in ({}, {"meta": {"notes": "x"}}, {"meta": {"lot": "A"}})
    )
    assert bare == noted != lot


def test_a_flags_details_hold_beside_a_rows_own(home):
    [row] = plan(home, {"meta": {"lot": "A"}}, meta=["operator=Ann", "lot=B"]).rows
    assert row.run.meta == {"operator": "Ann", "lot": "A"}
