"""A chemist who fills in a row's forms as a browser would, and an eye for a row of gauges."""

import io
import re
from dataclasses import replace
from datetime import timedelta
from html.parser import HTMLParser

import numpy as np
from PIL import Image
from sqlalchemy import select

from solscreen.runs import models
from solscreen.titration.verdict import unusable
from solscreen_db.browser_tables import RowEntry
from solscreen_db.records import read_run
from solscreen_db.tables import Action, Dose, Frame
from tests.support.gauge import Gauge, gauge_photo
from tests.web.site import text_of

SIDE, PITCH = 32, 44
BLURRED = -1.0


def row_photo(*solids_mg):
    row = Image.new("L", (PITCH * (len(solids_mg) + 1), 3 * SIDE), 200)
    for index, mg in enumerate(solids_mg):
        row.paste(Image.open(io.BytesIO(gauge_photo(mg))), (PITCH * index + PITCH // 2, SIDE))
    row.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class RowGauge(Gauge):
    """Finds its vials anywhere, and refuses a region that shows two."""

    def judge_each(self, pixels, references=None):
        grey = np.ascontiguousarray(pixels[:, :, 0])
        found = []
        for match in re.finditer(b"gauge", grey.tobytes()):
            y, x = divmod(match.start(), grey.shape[1])
            is_blurred = np.frombuffer(grey[y, x + 5 : x + 13].tobytes())[0] == BLURRED
            verdict = unusable("blurred") if is_blurred else super().judge(pixels[y:, x:])
            found.append(replace(verdict, box=(x, y, x + SIDE, y + SIDE)))
        return found or [unusable("no vessel in view")]

    def judge(self, pixels):
        first, *others = self.judge_each(pixels)
        return unusable("several vials") if others else first


def use_eye(monkeypatch, eye):
    monkeypatch.setattr(models, "shared_backend", lambda name, folder: eye)


def pass_time(store, seconds):
    with store.session() as session:
        times = {RowEntry: "made_at", Action: "asked_at", Dose: "started_at", Frame: "taken_at"}
        for table, name in times.items():
            for each in session.scalars(select(table)):
                setattr(each, name, getattr(each, name) - timedelta(seconds=seconds))


class Forms(HTMLParser):
    """By each button's label: where its form goes, and what it sends."""

    def __init__(self, html):
        super().__init__()
        self.buttons, self._button = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._form = given["action"], {}
        elif tag == "input" and "name" in given and given.get("type") != "checkbox":
            self._form[1].setdefault(given["name"], []).append(given.get("value", ""))
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and "selected" in given:
            self._form[1][self._select] = given["value"]
        elif tag == "button" and "data-dismiss" not in given:
            self._button = given

    def handle_data(self, text):
        if (button := self._button) is not None:
            own = {button["name"]: button["value"]} if "name" in button else {}
            self.buttons[button.get("aria-label", text)] = (*self._form, own)
            self._button = None


class RowChemist:
    def __init__(self, browser, store, samples="A-1 50\nB-2 60\nC-3 70", **form):
        self.browser, self._store = browser, store
        form = {"samples": samples, "solvent": "CD-2", "once": "1"} | form
        self.page = browser.post("/rows/new", data=form)
        self.press("Start the row")
        self.address = self.page.url.path
        self.ids = read_run(store, self.address.split("/")[2]).setup["row"]

    @property
    def runs(self):
        return [read_run(self._store, each) for each in self.ids]

    @property
    def volumes(self):
        return [[step.dose_ml for step in run.steps] for run in self.runs]

    @property
    def kind(self):
        return re.search(r'data-state="(\w+)', self.page.text)[1]

    @property
    def text(self):
        return text_of(self.page)

    def reload(self):
        self.page = self.browser.get(self.address)
        return self

    def press(self, label, on=None, **changed):
        """`ml_2` stands for the second vial's field, and `box_1` for the first box's."""
        buttons = Forms((on or self.page).text).buttons
        assert label in buttons, self.text
        address, fields, own = buttons[label]
        for name, value in changed.items():
            kind, _, place = name.partition("_")
            keys = [key[3:] for key in fields if key.startswith(f"ml-{place}-")]
            fields[f"{kind}-{keys[0]}" if keys else name.replace("_", "-")] = value
        self.page = self.browser.post(address, data=fields | own)
        return self

    def waits(self, seconds):
        pass_time(self._store, seconds)
        return self.reload()

    def stirs(self):
        self.press("Start the countdown")
        self.waits(float(re.search(r'<progress max="([\d.]+)', self.page.text)[1]))
        return self.press("I have stopped").waits(15)

    def sends(self, photograph, of="row"):
        files = {"image": ("row.png", photograph)}
        self.page = self.browser.post(f"{self.address}/photograph", data={"of": of}, files=files)
        return self

    def shows(self, *solids_mg):
        return self.sends(row_photo(*solids_mg)).press("That is right")
