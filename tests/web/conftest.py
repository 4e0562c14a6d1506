import pytest

from solscreen.bench.simulator.vial import Vial
from solscreen.home import Home
from solscreen.runs.execution import prompter
from tests.support.gauge import GaugedVial
from tests.support.postgres import new_database
from tests.web.site import Chemist, Site, config


@pytest.fixture
def home(home, request):
    if getattr(request, "param", None) != "postgresql":
        yield home
        return
    with new_database() as url:
        yield Home(database_url=url)


@pytest.fixture
def toml():
    return config()


@pytest.fixture
def site(store, toml, monkeypatch):
    monkeypatch.setattr(prompter, "_POLL_S", 0.02)
    monkeypatch.setattr(Vial, "photograph", GaugedVial.photograph)
    with Site(store, toml) as site:
        yield site


@pytest.fixture
def browser(site):
    return site.paired()


@pytest.fixture
def start(site, browser):
    return lambda **form: Chemist(browser, site.store, site.work, **form)
