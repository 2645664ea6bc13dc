"""A new project from the ball template, in a browser that is 150 ms from its server."""

from pathlib import Path

import pytest

from tests.browser.pages import button, enter
from tests.support.commands import invoke
from tests.support.delay import delaying_proxy
from tests.support.processes import serving
from tests.support.services import free_port

ROUND_TRIP_MS = 150
PROBE = Path(__file__).with_name("ball_probe.js")
GAMEPAD = """
window.gamepad = { axes: [0, 0], buttons: Array.from({ length: 16 }, () => ({ pressed: false })) };
navigator.getGamepads = () => [null, gamepad];
dispatchEvent(new Event("gamepadconnected"));
"""


@pytest.fixture
def distant_page_url(chromium, tmp_path):
    project, port = tmp_path / "kickabout", free_port()
    assert invoke("new", project, "--template", "ball").returncode == 0
    with delaying_proxy(port) as proxy:
        url = f"http://127.0.0.1:{proxy.port}"
        flags = ["--workers", 1, "--game", project, "--http-port", port, "--public-url", url]
        with serving(tmp_path / "server", *flags):
            yield url, proxy


async def corrections_in_a_dribble(page):
    """It is run again if the server says that an input was late, as when the machine stalls."""
    corrections, reports = 0, 0
    for _ in range(4):
        last_tick = await page.evaluate("probe.dribble(60)")
        await page.wait_for_function("tick => probe.match.confirmedTick > tick + 2", arg=last_tick)
        # The next report covers the last of its inputs.
        so_far = await page.evaluate("probe.margins.length")
        await page.wait_for_function("count => probe.margins.length > count", arg=so_far)
        margins, total = await page.evaluate("[probe.margins, probe.match.stats.corrections]")
        if min(margins[reports:]) > 0:
            return total - corrections
        corrections, reports = total, len(margins)
    pytest.fail(f"inputs were late in every dribble: {margins}")


async def test_a_kick_shows_on_the_next_frame_and_dribbling_is_never_corrected(
    distant_page_url, window
):
    url, proxy = distant_page_url
    page = await window(url, every_frame=True, viewport={"width": 480, "height": 360})
    await page.route("**/probe.js", lambda route: route.fulfill(path=PROBE))
    await page.evaluate("import('/probe.js').then(it => (window.probe = it).watch('kickabout'))")
    await enter(page, "Ada")
    await button(page, "Create room").click()
    await button(page, "Start match").wait_for()
    proxy.round_trip_s = ROUND_TRIP_MS / 1000
    await button(page, "Start match").click()
    await page.wait_for_function("() => probe.frames.at(-1)?.isInPlay && probe.isClockSettled()")

    await page.keyboard.press("Space")
    assert await corrections_in_a_dribble(page) == 0
    frames, [pressed], stats = await page.evaluate(
        "[probe.frames, probe.presses, probe.match.stats]"
    )
    assert stats["roundTripMs"] >= ROUND_TRIP_MS
    assert {tuple(frame["ball"]) for frame in frames[:pressed]} == {(0, 0)}
    assert frames[pressed]["ball"][0] > 0

    await page.evaluate(GAMEPAD)
    for change, expected in [
        ("gamepad.axes = [-0.7, 0.6]", [-1, 1, 0]),
        ("gamepad.axes = [0.9, -0.33]", [1, 0, 0]),
        ("gamepad.axes = [0.1, 0.2]; gamepad.buttons[12].pressed = true", [0, -1, 0]),
        ("gamepad.buttons[0].pressed = true", [0, -1, 1]),
        ("navigator.getGamepads = () => []; 0", [0, 0, 0]),
    ]:
        await page.evaluate(change)
        await page.wait_for_function(
            """expected => {
              const [disc] = probe.match.view.tables.disc;
              return `${[disc.move_x, disc.move_y, disc.is_kicking]}` === `${expected}`;
            }""",
            arg=expected,
        )
    await page.close()
