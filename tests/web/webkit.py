"""WebKit, the engine of every iPhone's browser. Selenium drives it, as Playwright cannot."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.postgres import give_up, need
from tests.web.chromium import HOST, PHONE
from tests.web.site import until

_FIND = """
const [selector, text] = arguments;
const name = (each) => each.getAttribute("aria-label") ?? each.innerText.trim();
const found = [...document.querySelectorAll(selector)];
return found.find((each) => name(each).startsWith(text) && !each.disabled);
"""


@contextmanager
def webkit(url, folder):
    """The site at `url` is its proxy, so it reaches that at its made-up name, and nothing else."""
    need("selenium")
    from selenium.webdriver import Proxy, WebKitGTK, WebKitGTKOptions, WebKitGTKService

    if not (program := shutil.which("WebKitWebDriver")) or not shutil.which("Xvfb"):
        give_up("needs Debian's webkit2gtk-driver and xvfb")
    options, address = WebKitGTKOptions(), url.replace(f"http://{HOST}", "127.0.0.1")
    options.proxy = Proxy({"httpProxy": address, "sslProxy": address})
    with _screen() as display:
        own = {"HOME": str(folder), "DISPLAY": display}
        with WebKitGTK(options, WebKitGTKService(program, env=os.environ | own)) as driver:
            driver.set_window_size(PHONE["width"], 900)
            yield WebKit(driver, url)


@contextmanager
def _screen():
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as xvfb:
        try:
            yield f":{xvfb.stdout.readline().strip()}"
        finally:
            xvfb.terminate()


class WebKit:
    def __init__(self, driver, url):
        self.driver, self.url, self.evaluate = driver, url, driver.execute_script

    def go(self, path):
        self.driver.get(self.url + path)

    def find(self, selector, text=""):
        return until(lambda: self.evaluate(_FIND, selector, text), 120)

    def press(self, name):
        self.find("button, a, summary", name).click()

    def fill(self, name, text):
        field = self.find(f'input[name="{name}"]:not([type=hidden])')
        field.clear()
        field.send_keys(text)

    def shows(self, text):
        until(lambda: text in self.evaluate("return document.body?.innerText ?? ''"), 120)

    def screen(self, *kinds):
        main = self.find(",".join(f'main[data-state^="{kind} "]' for kind in kinds))
        return main.get_dom_attribute("data-state").split()[0]

    def inspect(self, name):
        """It fits a phone, and the page's own policy has let its style and script in."""
        width, room, font, script = self.evaluate(
            "return [document.documentElement.scrollWidth, innerWidth, "
            "getComputedStyle(document.body).fontFamily, typeof refresh]"
        )
        assert width <= room <= 500, name
        assert "system-ui" in font and script == "function", name
        if folder := os.environ.get("SOLSCREEN_SCREENSHOTS"):
            self.driver.save_screenshot(str(Path(folder) / f"{name}-webkit.png"))
