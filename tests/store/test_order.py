"""Things keep the order in which they happened, though the clock goes back between each two."""

from itertools import count

import pytest

from solscreen.campaigns import steering
from solscreen.campaigns.records import list_campaigns
from solscreen.runs.queue import Queue
from solscreen.runs.rigs.rig import Rig
from solscreen.server.credentials import load_credentials
from solscreen.server.pairing import Pairings
from solscreen_db import campaigns, jobs, runs
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.records import list_runs
from tests.runs.test_queue import add, due, leave
from tests.support.wall_clock import set_clock


@pytest.fixture
def earlier(monkeypatch):
    hours = count(1)
    return lambda: set_clock(monkeypatch.setattr, hours=-next(hours))


def add_campaign(store, name, rows=()):
    campaigns.create(store, Campaign(id=name, name=name, plan_sha256="", refine=False), rows)
    return name


def test_the_queue_and_the_results(store, earlier):
    ids = [earlier() or add(store) for _ in range(3)]
    assert [job.run_id for job in jobs.open_on(store, "lab")] == ids and due(store) == ids[:1]
    assert [run.id for run in list_runs(store)] == ids[::-1]
    assert [run.id for run in list_runs(store, after=runs.find(store, ids[1]))] == ids[:1]


def test_the_vial_in_place_is_that_of_the_run_that_began_last(store, earlier):
    ids = [add(store), add(store)]
    for run_id in (*ids, ids[0]):
        earlier()
        leave(store, run_id, "interrupted")
        assert [run.id for run in Queue(store, Rig(store.home, "lab")).occupants] == [run_id]


def test_campaigns(store, earlier):
    ids = [earlier() or add_campaign(store, name) for name in ("c-a", "c-b", "c-c")]
    assert [each.id for each in list_campaigns(store, 5)] == ids[::-1]
    assert [each.id for each in list_campaigns(store, 5, after="c-b")] == ["c-a"]


def test_a_campaign_counts_the_failures_since_it_was_resumed(store, earlier):
    ids = [add(store, queued=False) for _ in range(2)]
    row = {"campaign_id": "c-a", "replicate": 1, "request": {}, "benches": ["lab"]}
    add_campaign(
        store, "c-a", [CampaignRow(number=n, run_id=id, **row) for n, id in enumerate(ids)]
    )

    def counted():
        found = campaigns.latest_runs(store, campaigns.find(store, "c-a"), "lab", 3)
        return [run.id for run in found]

    for run_id in ids:
        earlier()
        leave(store, run_id, "failed")
    assert counted() == ids[::-1]
    earlier()
    steering.resume(store, "c-a")
    assert counted() == []


def test_a_pairing_code_gains_no_time(store, earlier):
    pairings = Pairings(store, load_credentials(store.home))
    code = pairings.new_code()
    assert pairings.is_open(code)
    earlier()
    assert not pairings.is_open(code) and pairings.pair(code, "phone") is None
