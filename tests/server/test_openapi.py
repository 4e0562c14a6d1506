import pytest
from hypothesis import HealthCheck, given, settings

from solscreen.home import Home
from solscreen.runs import models
from tests.server.lab import REPLAYED
from tests.support.gauge import Gauge
from tests.support.postgres import need, new_database

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sqlite", "postgresql"])
def home(home, request):
    if request.param == "sqlite":
        yield home
        return
    with new_database() as url:
        yield Home(database_url=url)


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(hook, monkeypatch):
    need("schemathesis")
    import schemathesis
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi import checks

    monkeypatch.setattr(models, "load_backend", lambda *_: Gauge())
    known = {"run_id": hook.post("/v1/titrations", json=REPLAYED).json()["id"], "name": "replay"}
    wanted = [
        not_a_server_error,
        checks.status_code_conformance,
        checks.response_schema_conformance,
    ]
    document = schemathesis.openapi.from_dict(hook.get("/openapi.json").json())
    operations = [found.ok() for found in document.get_all_operations()]
    statuses = set()
    assert len(operations) > 15

    def try_all(operation, mode):
        @settings(max_examples=15, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def attempt(case):
            for real in (False, True):  # With the made-up ids, and then with ones that exist.
                if real and case.path_parameters and "events" not in operation.path:
                    case.path_parameters = {
                        k: known.get(k, v) for k, v in case.path_parameters.items()
                    }
                elif real:
                    continue
                headers = {"Authorization": hook.headers["Authorization"]}
                response = case.call(app=hook.app, base_url="http://hook", headers=headers)
                case.validate_response(response, checks=wanted)
                statuses.add(response.status_code)

        attempt()

    for operation in operations:
        try_all(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.body or operation.query:
            try_all(operation, schemathesis.GenerationMode.NEGATIVE)
    assert {200, 404, 409, 422} <= statuses


def test_odd_madsci_arguments_are_no_server_error(hook, hub):
    node = f"/madsci/{hub.credentials.madsci_secret}/simulator/action/titrate"
    for args in ['{"a": NaN}', '{"a": [[]]}', '{"\\u0000": "\\u0000"}', '{"\\ud800": "\\ud800"}']:
        json = {"Content-Type": "application/json"}
        created = hook.post(node, content=f'{{"args": {args}}}', headers=json)
        if created.status_code != 422:
            started = hook.post(f"{node}/{created.json()['action_id']}/start")
            assert started.json()["status"] == "failed"
