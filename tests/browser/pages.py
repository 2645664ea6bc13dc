"""Drives the page as a person would."""

import asyncio
import signal
from contextlib import asynccontextmanager

from playwright.async_api import expect

from tests.support.processes import COMMAND, ROOT

PHONE = {"viewport": {"width": 320, "height": 568}, "has_touch": True, "is_mobile": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def labelled(page, name):
    return page.get_by_label(name, exact=True)


async def enter(page, name, how="Continue"):
    await page.get_by_label("Your name").fill(name)
    await button(page, how).click()
    return page


async def leave_match(page):
    await button(page.locator(".stage"), "Leave").click()  # The joining screen has one too.
    await button(page, "Leave match").click()


def standings(page):
    """The scoreboard's lines, with its headings."""
    return labelled(page, "Scoreboard").get_by_role("row")


async def expect_no_error(page):
    await expect(page.locator("#toast")).to_be_hidden(timeout=1)


async def expect_open_sockets(page, count):
    async with asyncio.timeout(30):
        while await page.evaluate("sockets.filter(it => it.readyState < 2).length") != count:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def column(page, name):
    return labelled(page, "Inspector").locator(f"dt:text-is('{name}') + dd")


async def inspect_seat(page, seat):
    """Choose a seat's row in the inspector's first table."""
    await page.locator("canvas").wait_for()
    if await labelled(page, "Inspector").is_hidden():
        await button(page, "Inspect").click()
    await labelled(page, "Row").select_option(index=seat)
    await expect(column(page, "seat")).to_have_text(str(seat))


async def hold(page, *keys, down=True):
    for key in keys:
        await (page.keyboard.down if down else page.keyboard.up)(key)


async def expect_at(page, x, y):
    await expect(column(page, "x")).to_have_text(str(x))
    await expect(column(page, "y")).to_have_text(str(y))


@asynccontextmanager
async def command_serving(*arguments, env=None, cwd=ROOT, program=COMMAND):
    """Yields the address that a command prints. It must then stop cleanly on Ctrl-C."""
    process = await asyncio.create_subprocess_exec(
        *program, *map(str, arguments), stdout=asyncio.subprocess.PIPE, cwd=cwd, env=env
    )
    try:
        line = await asyncio.wait_for(process.stdout.readline(), 120)
        yield line.decode().split()[-1]
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
        status = await asyncio.wait_for(process.wait(), 30)
    assert status == 0
