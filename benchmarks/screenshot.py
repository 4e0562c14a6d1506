"""Remakes the README's screenshot from a run on the simulator. It needs Playwright and Chromium.

python -m benchmarks.screenshot
"""

import io
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from solscreen.home import Home
from solscreen.pages.rendering import render
from solscreen.pages.run_page import embedded_picture, run_values
from solscreen_db.store import Store
from tests.support.stored_runs import stored_run

OUT = Path(__file__).parent.parent / "docs" / "images" / "run.png"


def main() -> None:
    with TemporaryDirectory() as folder:
        home = Home(home=Path(folder), database_url=None, images_dir=None)
        with closing(Store(home)) as store:
            run_id = stored_run(store, mass_mg=60, backend="default")
            values = run_values(store, run_id, embedded_picture)
            html = render("run.html", section="Results", may_refine=False, **values)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1400})
        page.set_content(html)
        first = page.locator(".film > li").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": 1200, "height": first["y"] + first["height"] + 8}
        picture = Image.open(io.BytesIO(page.screenshot(clip=clip)))
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(
        OUT, optimize=True
    )
    print(f"Wrote {OUT}")


if __name__ == "__main__":
    main()
