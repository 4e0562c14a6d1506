import asyncio
import io
import os
import re

import pytest
from fastapi.testclient import TestClient
from PIL import ExifTags, Image

from solscreen.bench.config import load_config
from solscreen.bench.server_settings import server_settings
from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen.server import madsci
from solscreen.server.app import PAGES
from solscreen.server.credentials import load_credentials
from solscreen.server.guard import JSON_LIMIT
from solscreen_db import frames
from solscreen_db.announcement import preview_path
from tests.support.command import solscreen


def test_every_route_but_healthz_refuses_a_missing_or_wrong_token(hook, hub):
    documented = hook.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in documented.items() for method in methods]
    routes += [(method, route.path) for route in madsci.router.routes for method in route.methods]
    pages = [route for router in PAGES for route in router.routes]
    routes += [(method, route.path) for route in pages for method in route.methods]
    routes += [("get", "/openapi.json"), ("get", "/"), ("options", "/v1/titrations")]
    assert len(routes) > 50
    stranger, token = TestClient(hook.app), hub.credentials.token
    wrong = [f"Bearer {token[:-1]}", f"Basic {token}", f"Bearer {hub.credentials.madsci_secret}"]
    for method, template in routes:
        path = re.sub(r"{\w+}", "0" * 64, template)
        as_browser = {"Accept": "text/html", "Cookie": f"{hub.credentials.cookie_name}={token}"}
        bearers = [{"Authorization": value} for value in [*wrong, b"Bearer \xe9"]]
        for headers in [{}, as_browser, *bearers]:
            status = stranger.request(method, path, headers=headers).status_code
            assert status == (200 if path == "/healthz" else 401), (method, template)


def test_the_madsci_secret_opens_only_the_madsci_routes(hook, hub):
    stranger, prefix = TestClient(hook.app), f"/madsci/{hub.credentials.madsci_secret}"
    assert stranger.get(f"{prefix}/simulator/info").status_code == 200
    assert stranger.get(f"{prefix}/%2e%2e/%2e%2e/v1/benches").status_code == 404


def test_a_signed_address_shows_one_preview_upright_and_without_its_location(hook, hub):
    exif, photograph = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    Image.new("RGB", (2048, 1024)).save(photograph, "JPEG", exif=exif)
    one, other = (
        frames.add_frame(hub.store, frames.ImageFile(data, ".jpg")).image_sha256
        for data in (photograph.getvalue(), b"other")
    )
    stranger, path = TestClient(hook.app), preview_path(hub.credentials.preview_key, one)
    preview = Image.open(io.BytesIO(stranger.get(path).content))
    assert preview.size == (512, 1024) and not preview.getexif()
    assert stranger.get(path.replace(one, other)).status_code == 401
    assert stranger.get(path.replace("/preview", "")).status_code == 401


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("path", "limit"), [("/v1/titrations", JSON_LIMIT), ("/v1/classify", 10**5)]
)
def test_a_body_over_the_limit_is_413_before_it_is_read_whole(hook, path, limit, declared):
    kind = "multipart/form-data; boundary=b" if "classify" in path else "application/json"
    headers = {"authorization": hook.headers["Authorization"], "content-type": kind}
    headers |= {"content-length": str(10**9)} if declared else {}
    start = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    chunks, sent = [], []

    async def endless_body():
        chunks.append(b" " * 10_000 if chunks else start)
        assert len(chunks) < 1000
        return {"type": "http.request", "body": chunks[-1], "more_body": True}

    async def send(message):
        sent.append(message)

    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "method": "POST", "path": path, "headers": pairs, "query_string": b""}
    asyncio.run(hook.app(scope, endless_body, send))
    assert sent[0]["status"] == 413 and f"{limit:,}".encode() in sent[1]["body"]
    assert sum(map(len, chunks)) <= (0 if declared else limit + 10_000)


def test_the_token_is_made_once_for_its_owner_alone(home):
    credentials = load_credentials(home)
    assert len(credentials.token) >= 43 and load_credentials(home) == credentials
    assert credentials.token not in repr(credentials)
    assert os.name == "nt" or (home.home / "token").stat().st_mode & 0o077 == 0
    assert load_credentials(Home(token="from-the-environment")).token == "from-the-environment"
    (home.home / "token").write_text("\n")
    with pytest.raises(BadInput, match="one word"):
        load_credentials(home)


@pytest.mark.parametrize(
    "line", ['webhook_hosts = ["http://lims"]', "queue_limt = 3", 'remote_benches = ["nope"]']
)
def test_a_faulty_setting_is_named(tmp_path, line):
    (file := tmp_path / "solscreen.toml").write_text(f"[server]\n{line}")
    with pytest.raises(BadInput, match=f"server.{line.split()[0]}"):
        server_settings(load_config(file))


@pytest.mark.slow
def test_serve_will_not_join_a_prefect_server_that_asks_for_no_password(receiver):
    env = {"PREFECT_API_URL": receiver.url, "no_proxy": "127.0.0.1"}
    assert "has no password" in solscreen("serve", "--port=0", exit_code=2, **env).stderr
