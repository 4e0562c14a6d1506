import httpx
import pytest

from solscreen.server.pairing import Pairings
from solscreen_db.store import Store
from tests.server.lab import until
from tests.support.gauge import gauge_photo
from tests.web.site import Chemist

pytestmark = pytest.mark.slow


def test_two_phones_are_led_at_once_and_outlive_a_restart(lab):
    store = Store(lab.home)
    headers = {"Accept": "text/html", "Origin": lab.url}
    options = {"follow_redirects": True, "limits": httpx.Limits(max_keepalive_connections=0)}
    with httpx.Client(
        base_url=lab.url, headers=headers, timeout=120, trust_env=False, **options
    ) as phone:
        phone.post("/pair", data={"code": Pairings(store, lab.credentials).new_code()})
        one, two = (Chemist(phone, store, backend="gauge", first_ml=ml) for ml in ("1", "2"))
        one.begins().steps("1", 0).sees("end_point")
        one.post("retake")
        one.sends(gauge_photo(30))
        one.sees("dose")
        two.begins().sees("dose")
        two.post("end")
        two.sees("ended")

        lab.stop(lab.server)
        lab.serve()
        until(lambda: one.run.question)
        one.answers("dose_in_doubt", "0")
        one.steps("0.4", 0).answers("end_point", "yes")
        one.sees("ended")
    assert [step.volume_ml for step in one.run.steps] == [1, 1.4]
    assert (one.run.source, one.run.result.first_clear_ml, two.run.steps) == ("measured", 1.4, [])
    lab.flow_run(lab.run(one.id), "Completed")
    store.close()
