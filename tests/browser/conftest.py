import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.processes import serving

PATIENCE_MS = 30_000
OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# With no GPU, drawing is most of a test's work, so the screen refreshes ten times a second.
FEWER_FRAMES = """
const [requestFrame, wanted] = [requestAnimationFrame, new Map()];
window.requestAnimationFrame = (draw) => {
  const id = setTimeout(() => requestFrame((now) => wanted.delete(id) && draw(now)), 85);
  wanted.set(id, draw);
  return id;
};
window.cancelAnimationFrame = (id) => wanted.delete(id);
"""
# Lets a test cut the page's connections, and see a banner however briefly it was up.
PROBES = """
window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(url) { super(url); sockets.push(this); }
};
window.banners = [];
new MutationObserver(() => {
  const text = document.getElementById("banner")?.textContent;
  if (text && banners.at(-1) !== text) banners.push(text);
}).observe(document, { childList: true, subtree: true });
"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def chromium():
    """The build without a window, if it is there, since it takes far less CPU."""
    found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return found or pytest.skip("needs chromium on the PATH")


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    games = "arena,tests.support.games:walkers,tests.support.command_games:cards"
    games += ",tests.support.duel:duel"
    flags = ["--workers", 1, "--game", games, "--storage-keys", "deck/*=anyone/owner"]
    with serving(tmp_path_factory.mktemp("server"), *flags) as running:
        yield running


@pytest.fixture
async def window(chromium):
    """`await window(url)` opens a new window. Any console error in one fails the test."""
    errors = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)

        async def open_window(url, every_frame=False, **options):
            page = await browser.new_page(**{"viewport": {"width": 900, "height": 600}} | options)
            page.set_default_timeout(PATIENCE_MS)
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.on("pageerror", lambda error: errors.append(error.stack))
            await page.add_init_script(PROBES if every_frame else FEWER_FRAMES + PROBES)
            await page.goto(url)
            return page

        open_window.expected = "(no error is)"
        yield open_window
        await browser.close()
    assert [each for each in errors if open_window.expected not in each] == []
