"""The reconciler against a real Prefect server, with the test in place of the worker."""

import os
import secrets
from datetime import UTC, datetime, timedelta
from unittest.mock import patch
from uuid import UUID

import pytest

from solscreen.runs.halt import EmergencyStop
from solscreen.titration.questions import Question, Topic
from solscreen_db import jobs, runs
from solscreen_db.journal import Journal
from solscreen_db.records import read_run
from solscreen_flows.prefect_setup import configure_prefect
from tests.server.lab import REPLAYED
from tests.support.wall_clock import set_clock

pytestmark = pytest.mark.slow


class Queue:
    def __init__(self, lab, hook, store):
        with patch.dict(os.environ):
            configure_prefect(store.home)
            from prefect.client.orchestration import SyncPrefectClient

            from solscreen_flows.reconcile import Reconciler

        self.lab, self.hook, self.store, self.pool = lab, hook, store, secrets.token_hex(4)
        url, password = lab.joining.values()
        self.client = SyncPrefectClient(url, auth_string=password)
        self.reconciler = Reconciler(self.client, store, self.pool, "replay")

    def add(self):
        run_id = self.hook.post("/v1/titrations", json=REPLAYED).json()["id"]
        self.settle()
        return run_id

    def settle(self, busy=None):
        self.reconciler.reconcile(busy=[jobs.of(self.store, busy).flow_run_id] if busy else [])

    def put(self, run_id, state):
        self.lab.set_state(read_run(self.store, run_id).model_dump(), state, force=True)

    def crash(self, run_id):
        self.put(run_id, "RUNNING")
        runs.change(self.store, run_id, status="running")
        jobs.change(self.store, run_id, in_flight=True)
        self.settle()

    def status(self, run_id):
        run = read_run(self.store, run_id)
        return run.status, self.client.read_flow_run(run.prefect_flow_run_id).state_name

    def offered(self):
        soon = datetime.now(UTC) + timedelta(seconds=10)  # As far ahead as a worker looks.
        offers = self.client.get_scheduled_flow_runs_for_work_pool(self.pool, ["replay"], soon)
        return [offer.flow_run.parameters["run_id"] for offer in offers]


@pytest.fixture
def queue(lab, hook, store):
    return Queue(lab, hook, store)


def test_a_flow_run_left_pending_does_not_block_the_queue(queue):
    first, _ = queue.add(), queue.add()
    assert queue.offered() == [first]
    queue.put(first, "PENDING")
    queue.settle(busy=first)
    assert queue.offered() == []
    queue.settle()
    assert queue.offered() == [first]


def test_the_queue_goes_on_in_order_when_the_clock_is_set_back(queue, monkeypatch):
    ids = []
    for hours in (1, 0, -1):  # Prefect's own clock stays, as it would on another computer.
        set_clock(monkeypatch.setattr, hours=hours)
        ids.append(queue.add())
        assert queue.offered() == ids[:1]
    for run_id in ids:
        assert queue.offered() == [run_id]
        queue.hook.post(f"/v1/titrations/{run_id}/cancel")
        queue.settle()


def test_what_is_done_in_prefect_cannot_lose_or_add_a_run(queue):
    cancelled, deleted = queue.add(), queue.add()
    queue.put(cancelled, "CANCELLING")
    flow_run = queue.client.read_flow_run(UUID(jobs.of(queue.store, deleted).flow_run_id))
    queue.client.delete_flow_run(flow_run.id)
    stray = queue.client.create_flow_run_from_deployment(flow_run.deployment_id)
    queue.settle()
    assert queue.status(cancelled) == ("cancelled", "Cancelled")
    assert queue.offered() == [deleted]
    assert queue.client.read_flow_run(stray.id).state_name == "Cancelled"


@pytest.mark.parametrize("at_the_start", [False, True])
def test_a_run_that_keeps_crashing_is_left_to_an_operator(queue, at_the_start):
    run_id = queue.add()
    for _ in range(4):
        assert queue.offered() == [run_id]
        if at_the_start:
            queue.put(run_id, "CRASHED")
            queue.settle()
        else:
            queue.crash(run_id)
    assert queue.status(run_id) == ("interrupted", "Interrupted")
    queue.put(run_id, "SCHEDULED")  # Prefect's Retry is no way round the hook.
    queue.settle()
    assert queue.status(run_id) == ("interrupted", "Interrupted")


def test_a_run_that_died_in_an_emergency_stop_does_not_resume_unasked(queue):
    run_id, hold = queue.add(), EmergencyStop(queue.store.home, "replay")
    hold.set()
    queue.crash(run_id)
    hold.reset()
    queue.settle()
    assert queue.status(run_id) == ("interrupted", "Interrupted")


def test_a_question_outlives_its_process_and_the_answer_queues_the_run(queue):
    run_id = queue.add()
    Journal(queue.store, run_id).ask(Question(Topic.VIAL, "Is it there?", ("yes",)))
    runs.change(queue.store, run_id, status="waiting")
    queue.put(run_id, "RUNNING")
    queue.settle()
    assert queue.status(run_id) == ("waiting", "Waiting")
    runs.answer(queue.store, run_id, "yes")
    queue.settle()
    assert queue.offered() == [run_id]
