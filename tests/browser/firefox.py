"""Drives a stock Firefox over WebDriver BiDi, since Playwright needs a build of its own."""

import asyncio
import json
from contextlib import asynccontextmanager
from itertools import count

import aiohttp

PATIENCE_S = 60
# Its own services are sent to a closed port on loopback, which is itself never proxied.
PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 9,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 9,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.trr.mode": 5,
}
# The centre of the first such element with that text, once nothing covers it.
FIND = """(selector, text) => {
  const found = [...document.querySelectorAll(selector)].find(
    (each) => each.checkVisibility() && (each.ariaLabel ?? each.textContent).includes(text),
  );
  found?.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = found?.getBoundingClientRect() ?? new DOMRect();
  const centre = [Math.round(x + width / 2), Math.round(y + height / 2)];
  return found?.contains(document.elementFromPoint(...centre)) && centre;
}"""


class Firefox:
    def __init__(self, socket):
        self.errors = []
        """Each uncaught exception, and each error written to the console."""
        self.context = ""
        self._socket = socket
        self._ids = count(1)

    async def call(self, method, **params):
        number = next(self._ids)
        await self._socket.send_json({"id": number, "method": method, "params": params})
        while (reply := await self._socket.receive_json(timeout=PATIENCE_S)).get("id") != number:
            if reply.get("method") == "log.entryAdded" and reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    async def goto(self, url):
        await self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    async def evaluate(self, expression):
        reply = await self.call(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self.context},
            awaitPromise=False,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    async def until(self, expression):
        deadline = asyncio.get_running_loop().time() + PATIENCE_S
        while not (value := await self.evaluate(expression)):
            assert asyncio.get_running_loop().time() < deadline, (expression, self.errors)
            await asyncio.sleep(0.05)
        return value

    async def expect_text(self, selector, text):
        found = f"document.querySelector({json.dumps(selector)})?.textContent"
        await self.until(f"{found}.includes({json.dumps(text)})")

    async def click(self, text, selector="button", times=1):
        x, y = await self.until(f"({FIND})({json.dumps(selector)}, {json.dumps(text)})")
        await self.click_at(x, y, times)

    async def click_at(self, x, y, times=1):
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        await self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press * times])

    async def hold(self, keys):
        await self._perform("key", [{"type": "keyDown", "value": key} for key in keys])

    async def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        await self.call("input.performActions", context=self.context, actions=[source])


@asynccontextmanager
async def firefox(program, profile):
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    quiet = {"stdout": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.DEVNULL}
    process = await asyncio.create_subprocess_exec(program, *flags, **quiet)
    try:
        announced = profile / "WebDriverBiDiServer.json"
        async with asyncio.timeout(PATIENCE_S):
            while not (announced.exists() and announced.read_text()):
                assert process.returncode is None, "Firefox did not start"
                await asyncio.sleep(0.05)
        url = "ws://{ws_host}:{ws_port}/session".format(**json.loads(announced.read_text()))
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
            browser = Firefox(socket)
            await browser.call("session.new", capabilities={})
            await browser.call("session.subscribe", events=["log.entryAdded"])
            browser.context = (await browser.call("browsingContext.create", type="tab"))["context"]
            yield browser
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
