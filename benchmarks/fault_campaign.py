"""Titrations through the real drivers against the emulators, each with a seeded fault.

    python -m benchmarks.fault_campaign [--runs 300] [--first-seed 0]

Each start and resume is a process of its own, without Prefect. The eye is the tests' scripted
one, so this measures the bench and the loop, not vision. Linux or macOS.
"""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from pathlib import Path

from benchmarks.fault_campaign_trial import TIMEOUT_S, Outcome, Trial
from solscreen.bench.emulators.emulator import FAULT_KINDS
from solscreen.titration.status import Status
from solscreen_db.records import read_run

DOSE_COMMAND = r"^RUN$|A(?!3000|0R)\d+R"

SETUPS = [("ne1000", 40), ("cavro", 40), ("ne1000", None), ("cavro", None)]
FAULTS = [
    *["kill -9"] * 14,
    *["power cut", "Ctrl-C", "emergency stop", "full disk"] * 2,
    *(f"{device}: {kind}" for device in ("pump", "hotplate") for kind in FAULT_KINDS),
    *(f"pump: {kind} at a dose" for kind in FAULT_KINDS),
    "pump: unplugged",
    "hotplate: unplugged",
    *(f"camera: {kind}" for kind in ("frozen", "black", "vanished")),
    *(f"camera: {kind}" for kind in ("drop_reply", "delay", "garble")),
]
HARMS = [
    "repeated doses",
    "completed runs with a wrong volume",
    "heaters left on",
    "rows without their image",
    "pumps left running",
    "wrong brackets",
    "dead runs shown as running",
    "tracebacks",
]


@cache
def landmarks(pump, celsius):
    """How often a short run with no fault passes each kind of point, and each device's commands."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Trial(folder, pump, celsius, 2.2, Outcome(0), timeout_s=10) as t,
    ):
        points = t.start()
        assert (run := read_run(t.store, t.id)).status == Status.COMPLETED, run.message
        devices = ("pump", "hotplate", "camera")
        return points, {device: len(getattr(t.bench, device).commands) for device in devices}


def kinds_of_point():
    return sorted({kind for setup in SETUPS for kind in landmarks(*setup)[0]})


def run_trial(seed):
    chance, outcome = random.Random(seed), Outcome(seed, FAULTS[seed % len(FAULTS)])
    # Kills take the kinds of point in turn, so that a campaign misses none.
    turn = seed // len(FAULTS) * FAULTS.count("kill -9") + seed % len(FAULTS)
    kinds = kinds_of_point()
    kind = kinds[turn % len(kinds)] if outcome.fault == "kill -9" else chance.choice(kinds)
    setup = chance.choice([setup for setup in SETUPS if kind in landmarks(*setup)[0]])
    points, commands = landmarks(*setup)
    again = chance.choice(kinds)
    second_trap = ("kill -9", again, chance.randint(1, 3)) if chance.random() < 0.25 else None
    outcome.second_point = again if second_trap else None
    with (
        tempfile.TemporaryDirectory() as folder,
        Trial(folder, *setup, chance.uniform(2, 4.5), outcome) as trial,
    ):
        device, _, what = outcome.fault.partition(": ")
        if what:
            struck = _arrange(getattr(trial.bench, device), what, commands[device], chance)
            trial.start()
        else:
            outcome.point, cut = kind, outcome.fault == "power cut"
            effect = "kill -9" if cut else outcome.fault
            trial.start((effect, kind, chance.randint(1, points[kind])), power_cut=cut)
        outcome.struck = struck() if what else outcome.struck
        trial.see_through(second_trap if outcome.struck else None)
        trial.audit()
    return outcome


def _arrange(emulator, what, commands, chance):
    """Order an emulator's fault. Returns a function that tells whether it came."""
    kind, aimed, _ = what.partition(" at a dose")
    if kind in FAULT_KINDS:
        late_s = 2 if emulator.scheme == "http" else TIMEOUT_S * chance.uniform(1.1, 2.5)
        when = (
            {"match": DOSE_COMMAND, "nth": chance.randint(1, 4), "later": chance.choice([0, 0, 3])}
            if aimed
            else {"nth": chance.randint(1, commands)}
        )
        fault = emulator.inject(kind, seconds=late_s, **when)
        return lambda: fault.struck is not None
    seen, nth, came = count(1), chance.randint(1, commands), []

    def on_command(command):
        if next(seen) == nth:
            came.append(command)
            setattr(emulator, *(("unplugged", True) if kind == "unplugged" else ("mode", kind)))

    emulator.on_command = on_command
    return lambda: bool(came)


def campaign(seeds, workers=4):
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))  # The eye's entry point.
    kinds_of_point()
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(run_trial, seeds))


def report(outcomes):
    struck = [outcome for outcome in outcomes if outcome.struck]
    recoverable = [outcome for outcome in struck if not outcome.volume_lost]
    print("| Fault | Runs | Volume lost | True bracket |\n|---|---|---|---|")
    for fault in dict.fromkeys(FAULTS):
        these = [outcome for outcome in struck if outcome.fault == fault]
        lost, true = sum(o.volume_lost for o in these), sum(o.recovered for o in these)
        print(f"| {fault} | {len(these)} | {lost} | {true} |")
    points = {outcome.point for outcome in struck if outcome.fault == "kill -9"}
    print(f"\n{len(struck)} of {len(outcomes)} runs met their fault.")
    print(f"The process was killed at {len(points)} of {len(kinds_of_point())} kinds of point.")
    for harm in HARMS:
        print(f"{sum(outcome.harms[harm] for outcome in outcomes)} {harm}")
    recovered = sum(outcome.recovered for outcome in recoverable)
    print(f"{recovered} of {len(recoverable)} recoverable runs went on to a true bracket.")
    for outcome in outcomes:
        if outcome.harms.total() or not (outcome.recovered or outcome.volume_lost):
            print(outcome)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=240)
    parser.add_argument("--first-seed", type=int, default=0)
    asked = parser.parse_args()
    results = campaign(range(asked.first_seed, asked.first_seed + asked.runs))
    report(results)
    sys.exit(any(outcome.harms.total() for outcome in results))
