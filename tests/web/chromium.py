"""A real browser on the in-process site. SOLSCREEN_SCREENSHOTS names a folder for pictures."""

import os
import re
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from solscreen_flows.prefect_server import listen
from tests.support.postgres import give_up, need
from tests.web.site import until

PHONE = {"width": 390, "height": 780}
TABLET = {"width": 1024, "height": 768}
DESKTOP = {"width": 1280, "height": 800}

# Browsers trust loopback as they do HTTPS. Under a name, it is as plain as a lab's network.
HOST = "lab.test"
_ONLY_HERE = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server"]


@contextmanager
def chromium():
    need("playwright")
    need("axe_playwright_python")
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        give_up("needs Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_ONLY_HERE)


@contextmanager
def served(site):
    async def app(scope, receive, send):
        """A browser that takes this server for its proxy sends the whole address."""
        path = re.sub(r"^http://[^/]+", "", scope["path"])
        await site.app(scope | {"path": path}, receive, send)

    listener = listen("127.0.0.1", [0])
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_level="error"))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        until(lambda: server.started)
        yield f"http://{HOST}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


class Device:
    def __init__(self, browser, url, size):
        touch = size is not DESKTOP
        context = browser.new_context(base_url=url, viewport=size, has_touch=touch, is_mobile=touch)
        context.set_default_timeout(120_000)
        self.url, self.page, self.faults = url, context.new_page(), []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._note_message)
        self.page.on("request", self._note_request)

    def pair(self, link):
        self.page.goto(link)
        self.press("Pair")
        self.page.wait_for_url(lambda url: "/pair" not in url)
        return self

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def screen(self, *kinds):
        """Waits for one of these screens of a guided run, and says which came."""
        found = ",".join(f'main[data-state^="{kind} "]' for kind in kinds)
        return self.page.wait_for_selector(found).get_attribute("data-state").split()[0]

    def leaves(self, act):
        before = self.page.get_attribute("main", "data-state")
        act()
        self.page.wait_for_selector(f'main:not([data-state="{before}"])')

    def answer(self, name):
        self.leaves(lambda: self.press(name))

    def photograph(self, file):
        self.leaves(lambda: self.page.set_input_files("input[capture]", file))

    def inspect(self, name):
        """As it is on a phone and on a desktop: axe finds nothing serious, and it fits."""
        from axe_playwright_python.sync_playwright import Axe

        page, own_size = self.page, self.page.viewport_size
        page.set_viewport_size(PHONE)
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], each["nodes"][0]["html"]) for each in serious], name
        for label, size in (("phone", PHONE), ("desktop", DESKTOP)):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
            if folder := os.environ.get("SOLSCREEN_SCREENSHOTS"):
                page.wait_for_timeout(800)
                page.screenshot(path=Path(folder) / f"{name}-{label}.png", full_page=True)
        page.set_viewport_size(own_size)
        assert self.faults == []

    def _note_message(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.startswith((self.url, "data:", "file:")):
            self.faults.append(f"loaded {request.url}")
