import re
from pathlib import Path

import pytest
from sqlalchemy import inspect, text

from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen_db import runs
from tests.support.recordings import write_recording

ROOT = Path(__file__).parent.parent
DATABASE_PAGE = (ROOT / "docs" / "database.md").read_text(encoding="utf-8")


def test_the_example_queries(store, tmp_path):
    folder = write_recording(tmp_path / "recording", [30, 9, 0])
    request = TitrationRequest(
        solute="caffeine", solvent="water", mass_mg=400, replay=folder, backend="gauge"
    )
    run = plan_run(store.home, request)
    runs.create(store, run)
    execute(store, run.id, RunContext())

    queries = re.findall(r"```sql\n(.*?)```", DATABASE_PAGE, re.DOTALL)
    with store.session() as session:
        solvents, steps, frames, used = (session.execute(text(query)).all() for query in queries)
    assert solvents == [("replayed", "water", "between", 393, 463, "freely soluble")]
    assert [step.volume_ml for step in steps] == [0.8, 0.9, 1]
    assert [frame.state for frame in frames] == ["undissolved", "undissolved", "dissolved"]
    assert all((store.home.images / frame.path).exists() and frame.vector for frame in frames)
    assert used == [("replayed", "water", pytest.approx(1))]


def test_every_table_is_described(store):
    tables = set(inspect(store.engine).get_table_names()) - {"alembic_version"}
    pages = DATABASE_PAGE + (ROOT / "docs" / "server.md").read_text(encoding="utf-8")
    assert {name for name in tables if f"| `{name}` |" not in pages} == set()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
