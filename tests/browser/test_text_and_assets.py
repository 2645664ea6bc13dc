"""Text columns and a view's assets in a browser, under the page's content security policy."""

import wave
from dataclasses import replace
from pathlib import Path

from playwright.async_api import expect

from tests.browser.pages import column, inspect_seat
from tests.support.signs import SAYINGS, signs
from tickwright.server.replay_viewer import replay_viewer
from tickwright.server.simulation import simulate
from tickwright.sim import Setup
from tickwright.sync.replay import Replay

LOAD_ASSETS = """async () => {
  const at = (name) => `games/signs/${name}`;
  const blob = URL.createObjectURL(await (await fetch(at("dot.svg"))).blob());
  const image = Object.assign(new Image(), { src: blob });
  await Promise.all([image.decode(), fetch(blob)]);
  const sound = new Audio(at("quiet.wav"));
  await new Promise((done, fail) => Object.assign(sound, { oncanplay: done, onerror: fail }));
  sound.currentTime = 50;
  await new Promise((done) => (sound.onseeked = done));
  const font = await new FontFace("Sign", `url(${at("sign.ttf")})`).load();
  return [image.width, sound.duration, sound.currentTime, font.status];
}"""


def write_view(folder):
    (folder / "view.js").write_text('export { default } from "../../page/generic_view.js";')
    (folder / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="7"/>')
    (folder / "sign.ttf").symlink_to(min(Path("/usr/share/fonts").rglob("*.ttf")))
    with wave.open(str(folder / "quiet.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(60 * 2 * 8000))


async def test_text_stays_text_and_images_sounds_and_fonts_load(window, tmp_path):
    write_view(tmp_path)
    game, path = replace(signs, view=tmp_path), tmp_path / "match.replay"
    with path.open("wb") as file:
        simulate(game, Setup.filled(game, 2, options={"ticks": 900}), journal=file.write)
    async with replay_viewer(Replay.open(path), game, "127.0.0.1", 0) as url:
        page = await window(url)
        await inspect_seat(page, 0)
        shown = {"words": f"“{SAYINGS[0]}”", "mood": "CALM", "lit": "true", "wood": "OAK"}
        for name, text in shown.items():
            await expect(column(page, name)).to_have_text(text)
        await expect(column(page, "words.1")).to_have_count(0)
        await expect(page.get_by_role("listitem").first).to_contain_text("quietly")
        await expect(page.locator("img")).to_have_count(0)
        assert await page.evaluate(LOAD_ASSETS) == [7, 60, 50, "loaded"]
        await page.close()
