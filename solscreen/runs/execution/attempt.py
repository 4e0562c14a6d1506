"""What a run has to work with, from a start or a resume until it next stops."""

from dataclasses import dataclass

from solscreen.bench.config import BenchConfig
from solscreen.runs.execution.photographer import Photographer
from solscreen.runs.execution.prompter import Prompter
from solscreen.runs.execution.run_judge import RunJudge
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.rigs.station import Station
from solscreen.titration.protocol import TitrationSettings
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Run


@dataclass(frozen=True)
class Attempt:
    store: Store
    run: Run
    settings: TitrationSettings
    journal: Journal
    station: Station
    judge: RunJudge
    photographer: Photographer
    prompter: Prompter
    operator: OperatorUI

    @property
    def rig(self) -> Rig:
        return self.station.rig

    @property
    def config(self) -> BenchConfig:
        return self.rig.config_for(self.run)
