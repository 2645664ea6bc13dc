"""Records the README's moving picture: bots play arena, and Chromium shows their replay.

Each frame is one tick of the paused replay viewer, so the picture is smooth on a busy machine too.
This needs Chromium on the PATH, and `pip install pillow` beside the development tools.
"""

import io
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "arena.webp"
TICKWRIGHT = [sys.executable, "-m", "tickwright"]
MATCH = ["--game", "arena", "--players", "6", "--seed", "7", "--ticks", "900"]
TICKS = range(240, 420)
TICK_MS = 33
WIDTH, HEIGHT = 720, 540

# Types a tick into the viewer, and waits until the page has drawn it.
SHOW_TICK = """async (tick) => {
  const box = document.querySelector("[aria-label=Tick]");
  const time = document.querySelector("[aria-label=Time]");
  box.value = tick;
  box.dispatchEvent(new Event("change"));
  while (!time.textContent.endsWith(`tick ${tick}`)) await new Promise(requestAnimationFrame);
}"""


@contextmanager
def replay_viewer() -> Iterator[str]:
    """Play the match, serve its replay, and yield the viewer's address."""
    with tempfile.TemporaryDirectory() as folder:
        replay = Path(folder, "match.replay")
        subprocess.run([*TICKWRIGHT, "sim", *MATCH, "--record", replay], check=True)
        command = [*TICKWRIGHT, "replay", "view", replay, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
            try:
                assert viewer.stdout
                yield viewer.stdout.readline().split()[-1]
            finally:
                viewer.send_signal(signal.SIGINT)


def frame_at(page: Page, tick: int) -> Image.Image:
    """A screenshot of the viewer at one tick, without the playback controls beneath it."""
    page.evaluate(SHOW_TICK, tick)
    controls = page.locator("footer").bounding_box()
    assert controls
    screenshot = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": controls["y"]})
    return Image.open(io.BytesIO(screenshot))


def main() -> None:
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if chromium is None:
        sys.exit("this needs chromium on the PATH")
    with replay_viewer() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(address)
        page.get_by_label("Tick", exact=True).wait_for()
        # A paused viewer's round trip and rates say nothing about a match.
        page.get_by_label("Network").evaluate("figures => figures.remove()")
        first, *rest = [frame_at(page, tick) for tick in TICKS]
    first.save(PICTURE, save_all=True, append_images=rest, duration=TICK_MS, quality=75)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
