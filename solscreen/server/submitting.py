"""From a request over HTTP to a run in a queue, by the same checks as the command line's."""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ConfigDict, Field

from solscreen.bench.config import load_config
from solscreen.errors import BadInput
from solscreen.runs import service
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState
from solscreen.server.webhooks import check_webhook_url
from solscreen_db import jobs
from solscreen_db.serving_tables import Job, Webhook
from solscreen_db.tables import Run

# One server has the database, so this is enough to keep a key to one run and a queue to its limit.
_one_at_a_time = threading.Lock()

_MOST_OPEN = 1000
"""Of runs that callers carry out. They cost only rows, and wait for nothing."""


class Submission(TitrationRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"solute": "caffeine", "solvent": "ethanol", "mass_mg": 50}]
        }
    )

    webhook_url: str | None = Field(None, max_length=2000)
    """Called when the run has ended. Its host must be in `server.webhook_hosts`."""


def submit(hub: AppState, submission: Submission, key: str | None) -> str:
    """The run's id. With a key that was seen before, that of the run that it made."""
    canonical = ascii(sorted(submission.model_dump(exclude_none=True).items()))
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    with _one_at_a_time:
        if key and (earlier := jobs.with_key(hub.store, key)):
            if earlier.request_sha256 != digest:
                message = f"That Idempotency-Key made run {earlier.run_id}, from another request."
                raise Refusal(409, message)
            return earlier.run_id
        run = _plan(hub, submission)
        check_has_queue(hub, run.bench)
        _check_room(hub, run)
        job = Job(run_id=run.id, idempotency_key=key, request_sha256=digest)
        url = submission.webhook_url
        service.submit(hub.store, run, job, *([Webhook(run_id=run.id, url=url)] if url else []))
    return run.id


def check_has_queue(hub: AppState, bench: str) -> None:
    if hub.bench(bench) not in hub.queued_benches:
        why = "needs a person, or was added after the server started"
        raise Refusal(422, f"The bench {bench} {why}: use it from a terminal.", ["bench"])


def listed_folder(field: str, asked: Path | None, allowed: Sequence[Path]) -> Path | None:
    """A client may name only what lies in the folders that the configuration lists."""
    if asked is None:
        return None
    for root in allowed:
        # By its spelling first: merely looking at \\host\share would make Windows log in there.
        path = Path(os.path.normpath(root / asked))
        if not path.is_relative_to(os.path.normpath(root)):
            continue
        with suppress(OSError):
            if path.is_dir() and path.resolve().is_relative_to(root.resolve()):
                return path
    setting = f"server.{field}_folders"
    raise Refusal(422, f"{field}: is not a folder within those that {setting} lists.", [field])


@contextmanager
def planning(hub: AppState) -> Iterator[None]:
    """A fault in the configuration is not the client's, and nor is the file's path her business."""
    path = hub.store.home.config_file
    try:
        load_config(path)
    except BadInput as error:
        raise Refusal(503, f"The server's configuration is faulty. {error}") from error
    try:
        yield
    except BadInput as error:
        error.parts = tuple(
            part.replace(str(path), "The server's configuration") if isinstance(part, str) else part
            for part in error.parts
        )
        raise


def _plan(hub: AppState, submission: Submission) -> Run:
    settings = hub.settings
    with planning(hub):
        if submission.bench:
            hub.bench(submission.bench)
        if submission.webhook_url is not None:
            check_webhook_url(submission.webhook_url, settings.webhook_hosts)
        folders = {
            "replay": listed_folder("replay", submission.replay, settings.replay_folders),
            "model": listed_folder("model", submission.model, settings.model_folders),
        }
        return plan_run(hub.store.home, submission.model_copy(update=folders))


def _check_room(hub: AppState, run: Run) -> None:
    limit = max(hub.settings.queue_limit, _MOST_OPEN if run.reported_by else 0)
    if (unfinished := jobs.count_unfinished(hub.store, run.bench)) >= limit:
        raise Refusal(429, f"The queue of {run.bench} is full, with {unfinished} runs.")
