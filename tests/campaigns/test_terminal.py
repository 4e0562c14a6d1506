"""A chemist at the keyboard, and `resume --answer` for one who is not."""

import sys
from types import SimpleNamespace

import pytest

from solscreen.campaigns.records import list_campaigns, read_campaign
from solscreen.cli.terminal import Terminal
from solscreen_db.records import read_run
from tests.campaigns.lab import statuses

GRID = ("campaign", "--solute=caffeine", "--solvent=ethanol", "--mass-mg=50", "--backend=gauge")


pytestmark = pytest.mark.usefixtures("without_prefect")


@pytest.fixture
def seat(monkeypatch):
    """Each line of the script is a part of the next question, and what is typed."""

    def seat(*script):
        lines, shown = list(script), []

        def reply(*_):
            expected, typed = lines.pop(0)
            assert expected in shown[-1].text
            return typed() if callable(typed) else typed

        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
        monkeypatch.setattr(Terminal, "show", lambda _, question: shown.append(question))
        monkeypatch.setattr(Terminal, "_take", reply)
        return lines

    return seat


def only_campaign(store):
    [campaign] = list_campaigns(store, 5)
    return read_campaign(store, campaign.id)


def test_the_chemist_weighs_confirms_and_skips(command, store, benches, seat):
    benches.add("left")
    left = seat(
        ("Weigh about 50 mg of caffeine", "0.0502"),
        ("Weigh about", "52"),
        ("with 52 mg", "no"),
        ("Weigh about", "50,2 mg"),
        ("with 50.2 mg", "yes"),
        ("Row 2", "skip"),
    )
    _, err = command(*GRID, "--replicates=2")
    campaign = only_campaign(store)
    assert not left and "too far from the target" in err and "Row 1: caffeine in ethanol" in err
    assert (statuses(campaign), campaign.rows[0].mass_mg) == (["completed", "left_out"], 50.2)


def test_the_balance_gives_the_mass_and_a_runs_question_comes_through(
    command, store, benches, seat
):
    bench = benches.add("left")
    benches.describe("left", benches.tables["left"] | {"balance": {"driver": "person"}})
    benches.describe("left", benches.tables["left"] | {"pump": {"driver": "person"}})

    def add_too_much():
        bench.vial.add(3)
        return "3"

    left = seat(
        *[("Weigh about", "weigh"), ("tare", ""), ("Add the caffeine", ""), ("read", "49.5")],
        *[("Use that", "yes"), ("with 49.5 mg", "yes"), ("left: Add 1 mL", add_too_much)],
    )
    command(*GRID)
    run = read_run(store, only_campaign(store).rows[0].run_id)
    assert not left and (run.mass_mg, run.result.first_clear_ml) == (49.5, 3)


def test_with_no_terminal_it_names_the_command_that_gives_the_vial(command, store, benches):
    pump = benches.add("left").pump
    out, _ = command(*GRID, "--replicates=2", exit_code=1)
    campaign_id = only_campaign(store).id
    assert f"solscreen resume {campaign_id} --answer left-1=MASS_IN_MG" in out
    assert "VIAL=MASS" in command("resume", campaign_id, "--answer=50", exit_code=2)[1]
    assert "left-2=" in command("resume", campaign_id, "--answer=left-1=50.1", exit_code=1)[0]

    delivered_ml = pump.delivered_ml
    command("resume", campaign_id, "--answer=left-1=50.1", exit_code=1)
    assert "goes on where it stopped" in command(*GRID, "--replicates=2", exit_code=1)[1]
    assert pump.delivered_ml == delivered_ml
    command("resume", campaign_id, "--answer=2=skip")
    assert "This is a new one" in command(*GRID, "--replicates=2", exit_code=1)[1]


def test_the_plan_again_does_not_dose_a_vial_that_may_have_been_changed(command, store, benches):
    benches.add("left")
    command(*GRID, exit_code=1)
    campaign_id = only_campaign(store).id

    def fault(name):
        if benches[name].pump.delivered_ml and benches[name].hotplate.stirring:
            raise OSError("The cable is out.")

    benches.during_waits = fault
    assert "cable" in command("resume", campaign_id, "--answer=left-1=50", exit_code=1)[0]
    assert f"solscreen resume {campaign_id}" in command(*GRID, exit_code=2)[1]
    assert "is cancelled" in command("cancel", campaign_id)[0]
    assert "cannot be resumed" in command("resume", campaign_id, exit_code=2)[1]
