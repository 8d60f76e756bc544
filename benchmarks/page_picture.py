"""Draws docs/release-page.png: the real `status --html` on a sample project, as Chromium shows it."""

import tempfile
from pathlib import Path

from tests import browser
from tests.release import sample_release
from tests.world import ROOT

WIDTH = 1100

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        sample_release.Sample(Path(folder)) as world,
        browser.started() as chromium,
    ):
        sample_release.build(world)
        page = world.folder / "release.html"
        print(world.text("status", "--html", page).out)
        chromium.open(page, width=WIDTH)
        bottom = chromium.value("document.getElementById('matrix').getBoundingClientRect().bottom")
        chromium.open(page, width=WIDTH, height=round(bottom) + 14)
        (ROOT / "docs/release-page.png").write_bytes(chromium.picture())
