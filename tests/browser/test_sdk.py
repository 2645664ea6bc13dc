"""The SDK in Chromium against a real server, and the examples in its manual."""

import asyncio
import re
from textwrap import dedent

from playwright.async_api import expect

from tests.browser.pages import button, column, command_serving, enter, hold, labelled
from tests.portable.test_served_programs import HALF_WRITTEN
from tests.support.processes import ROOT

JS_BLOCK = re.compile(r"```js\n(.*?)```", re.DOTALL)
(CLIENT_EXAMPLE,) = JS_BLOCK.findall((ROOT / "docs" / "javascript.md").read_text())
(VIEW_EXAMPLE,) = JS_BLOCK.findall((ROOT / "docs" / "browser.md").read_text())

ALONE = """async (url) => {
  const { connect } = await import("tickwright");
  const client = await connect(url);
  await client.login({ name: "Ada" });
  await client.createRoom({ game: "walkers", pace_control: true });
  await client.start();
  const predict = ({ tables }, seat, { step }) => { tables.walker[0].x += step; };
  const match = await client.match({ predict });
  const until = (holds) => new Promise((resolve) => match.on("state", () => holds() && resolve()));
  await until(() => match.stats.inputsSent > 3);
  %s
}"""


async def test_commands_and_events_happen_once_across_lost_connections(server, window):
    page = await window(server.http)
    script = """
      const heard = [];
      match.onEvent("cast", ({ number }) => heard.push(number));
      for (let cast = 1; cast <= 60; cast++) match.send({ cast, step: 1 });
      for (const count of [10, 30]) {
        await until(() => heard.length >= count);
        sockets.forEach((socket) => socket.close());
        await new Promise((done) => match.on("status", (now) => now === "connected" && done()));
      }
      await until(() => heard.at(-1) === 60);
      const refusal = await client.joinRoom("NOSUCH").catch((error) => error.code);
      const { casts, secret } = match.viewAt(match.confirmedTick).tables.walker[0];
      return { heard, casts, secret, refusal, reconnects: match.stats.reconnects };
    """
    assert await asyncio.wait_for(page.evaluate(ALONE % script, server.ws), 60) == {
        "heard": list(range(1, 61)),
        "casts": 60,
        "secret": 7000,
        "refusal": "ALREADY_IN_ROOM",
        "reconnects": 2,
    }


async def test_typed_commands_are_answered_once_across_lost_connections(server, window):
    page = await window(server.http)
    script = """async (url) => {
      const { connect } = await import("tickwright");
      const client = await connect(url);
      await client.login({ name: "Ada" });
      await client.createRoom({ game: "cards" });
      await client.start();
      const match = await client.match();
      const answer = (name, fields) => match.command(name, fields).then(
        (tick) => tick > 0, ({ code, reason, field }) => reason || `${code} ${field}`);
      const purse = () => match.view.tables.purse[0];
      const answers = [await answer("taunt", { number: 1, words: "hé" }), purse().words];
      answers.push(await answer("taunt", { words: "x".repeat(13) }));
      answers.push(await answer("play", { suit: "CLUBS" }));
      for (const first of [2, 12]) {
        const sent = [answer("play", { number: first }), answer("play", { number: first + 1 })];
        sockets.at(-1).close();
        sent.push(answer("play", { number: first + 2, suit: match.enums.Suit.SPADES }));
        answers.push(...(await Promise.all(sent)));
      }
      const last = [answer("win")];
      sockets.at(-1).close();
      last.push(answer("play", { number: 99 }));
      answers.push(...(await Promise.all(last)));
      await match.finished();
      return [...answers, await answer("win"), purse().applied, purse().disorders];
    }"""
    assert await asyncio.wait_for(page.evaluate(script, server.ws), 60) == [
        *(True, "hé", "TOO_LARGE words", "INVALID_ARGUMENT suit"),
        *(True, "UNLUCKY", True, True, "UNLUCKY", True),
        *(True, "MATCH_ENDED ", "MATCH_ENDED ", 5, 0),
    ]


async def test_a_game_with_no_view_has_a_form_for_each_command(server, window):
    page = await enter(await window(server.http), "Ada")
    await labelled(page, "Game").select_option("cards")
    await button(page, "Create room").click()
    await button(page, "Start match").click()
    await labelled(page, "number").first.fill("3")
    await button(page, "Play").click()
    await expect(labelled(page, "Reply")).to_have_text("play was refused: UNLUCKY")
    await labelled(page, "words").press_sequentially("<b> wasd")
    await button(page, "Taunt").click()
    await expect(labelled(page, "Reply")).to_contain_text("taunt was accepted on tick")
    await expect(column(page, "words")).to_contain_text("<b> wasd")


async def test_documents_are_stored_as_they_were_given_or_refused_by_field(server, window):
    page = await window(server.http)
    script = """async (url) => {
      const { connect } = await import("tickwright");
      const [ada, bo] = [await connect(url), await connect(url)];
      await Promise.all([ada.login({ name: "Ada" }), bo.login({ name: "Bo" })]);
      const { storage, userId: owner } = ada;
      const { version } = await storage.put("deck/a", { cards: ["\\0é"] }, { version: 0 });
      await storage.put("deck/b", "x".repeat(30_000));
      const refusals = [];
      for (const attempt of [
        () => storage.put("deck/a", 1, { version: 0 }),
        () => storage.delete("deck/a", { version: version + 1 }),
        () => storage.put("deck/a", { cards: [1, NaN] }),
        () => storage.put("deck/a", [2 ** 53]),
        () => storage.put("deck/a", undefined),
        () => storage.put("deck/a", "x".repeat(1e6)),
        () => storage.get("coins"),
      ])
        refusals.push(await attempt().catch((it) => `${it.code} ${it.message.split(":")[0]}`));
      const first = await bo.storage.list("deck/", { owner, limit: 1 });
      const last = await bo.storage.list("deck/", { owner, after: first.next });
      await storage.delete("deck/a", { version });
      const [{ value }] = first.documents;
      return [value, last.documents[0].value.length, await storage.get("deck/a"), ...refusals];
    }"""
    assert await asyncio.wait_for(page.evaluate(script, server.ws), 60) == [
        {"cards": ["\0é"]},
        30_000,
        None,
        *["CONFLICT version"] * 2,
        "INVALID_ARGUMENT value.cards[1]",
        "INVALID_ARGUMENT value[0]",
        "INVALID_ARGUMENT value",
        "TOO_LARGE value",
        "NOT_ALLOWED key",
    ]


async def test_own_movement_shows_before_the_server_confirms_it(server, window):
    page = await window(server.http)
    script = """
      match.send({ step: 1 });
      return new Promise((resolve) => match.drive(({ tick, tables }) => {
        const [x, confirmed] = [tables.walker[0].x, match.viewAt(tick).tables.walker[0].x];
        if (x !== confirmed) resolve(x - confirmed);
      }));
    """
    assert await asyncio.wait_for(page.evaluate(ALONE % script, server.ws), 60) > 0


async def test_a_tab_that_was_not_run_skips_the_inputs_it_missed(server, window):
    page = await window(server.http)
    script = """
      const [tick, sent] = [match.confirmedTick, match.stats.inputsSent];
      for (const end = performance.now() + 2000; performance.now() < end; );
      await until(() => match.confirmedTick >= tick + 70 && match.stats.inputsSent > sent);
      return match.confirmedTick - tick - (match.stats.inputsSent - sent);
    """
    assert await asyncio.wait_for(page.evaluate(ALONE % script, server.ws), 60) > 30


async def test_a_new_password_replaces_the_old_one_and_the_token_that_the_page_keeps(
    server, window
):
    page = await window(server.http)
    script = """async (url) => {
      const { connect } = await import("tickwright");
      const party = new (await import("./page/local_players.js")).LocalPlayers();
      const outcome = (request) => request.then(() => "done", (error) => error.code);
      const login = async (who) => outcome((await connect(url)).login(who));
      await party.signIn({ username: "grace", password: "first secret", register: true });
      const [grace] = party.players;
      const earlier = grace.token;
      return {
        guess: await outcome(grace.changePassword("a wrong guess", "second secret")),
        change: await outcome(grace.changePassword("first secret", "second secret")),
        earlier_token: await login({ token: earlier }),
        kept_token: await login({ token: party.savedTokens[0] }),
        old_password: await login({ username: "grace", password: "first secret" }),
        new_password: await login({ username: "grace", password: "second secret" }),
      };
    }"""
    assert await asyncio.wait_for(page.evaluate(script, server.ws), 60) == {
        "guess": "WRONG_CREDENTIALS",
        "change": "done",
        "earlier_token": "BAD_TOKEN",
        "kept_token": "done",
        "old_password": "WRONG_CREDENTIALS",
        "new_password": "done",
    }


async def test_a_request_that_a_drop_cuts_off_resolves_only_if_it_took_effect(server, window):
    page = await window(server.http)
    script = """async (url) => {
      const client = await (await import("tickwright")).connect(url);
      const outcome = (request) => request.then(() => "done", (error) => error.code);
      await client.login({ name: "Ada" });
      const cutOff = (request, isHeard) => {
        const socket = sockets.at(-1);
        if (isHeard) socket.onmessage = () => socket.close();
        else socket.send = () => socket.close();
        return outcome(request());
      };
      const create = () => client.createRoom({ game: "walkers" });
      return [
        [await outcome(client.login({ name: "Bo" })), client.name],
        [await cutOff(create, false), client.room !== null],
        [await cutOff(create, true), client.room !== null],
        [await cutOff(client.createParty, true), client.party.code !== ""],
      ];
    }"""
    assert await asyncio.wait_for(page.evaluate(script, server.ws), 60) == [
        ["OUT_OF_TURN", "Ada"],
        ["DISCONNECTED", False],
        ["done", True],
        ["done", True],
    ]


async def test_the_manuals_client_plays_a_match(server, window):
    page = await window(server.http)
    code = CLIENT_EXAMPLE.replace("ws://127.0.0.1:50062", server.ws)
    await page.route(
        "**/example.js", lambda route: route.fulfill(body=code, content_type="text/javascript")
    )
    printed = []
    page.on("console", lambda line: printed.append(line.text))
    await asyncio.wait_for(page.evaluate("import('/example.js').then(() => null)"), 60)
    assert printed[-1] == "ENDING_FINISHED"


async def test_the_manuals_view_is_served_from_its_games_folder(window, tmp_path, monkeypatch):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/view.js").write_text(VIEW_EXAMPLE)
    declaration = """
        from dataclasses import replace
        from pathlib import Path
        from tickwright.games import swarm
        game = replace(swarm.game, view=Path(__file__).with_name("web"))
    """
    (tmp_path / "mine.py").write_text(dedent(declaration))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    flags = ["--players", 1, "--bots", 1, "--no-browser", "--port", 0, "--data-dir", tmp_path / "d"]
    async with command_serving("play", "--game", "mine:game", *flags) as url:
        page = await enter(await window(url), "Ada")
        await button(page, "Ready").click()
        await expect(labelled(page, "Scores")).to_have_text("Ada100Bot 1100")
        await button(page, "Inspect").click()
        await expect(column(page, "seat")).to_have_text("0")
        x = await column(page, "x").inner_text()
        await hold(page, "a" if float(x) > 2000 else "d")
        await expect(column(page, "x")).not_to_have_text(x)
        await page.close()


async def test_the_page_says_that_it_is_waiting_for_a_busy_server_and_keeps_to_its_time(
    server, window
):
    page = await enter(await window(server.http), "Ada")
    await expect(labelled(page, "Account")).to_be_visible()
    script = """async () => {
      const { encodeFrame } = await import("./sdk/frames.js");
      const hear = (type, message) =>
        sockets.at(-1).onmessage({ data: encodeFrame(type, message).slice().buffer });
      const until = async (holds) => {
        while (!holds()) await new Promise((done) => setTimeout(done, 5));
      };
      const [before, toldAt] = [sockets.length, performance.now()];
      hear("Queued", { ahead: 1200, wait_ms: 2500 });
      await until(() => banners.length);
      hear("Error", { code: "SHUTTING_DOWN", fatal: true, retry_after_ms: 600 });
      await until(() => sockets.length > before);
      const keptAway = performance.now() - toldAt >= 600;
      await until(() => document.getElementById("banner").hidden);
      return [keptAway, ...banners.slice(0, 2)];
    }"""
    assert await asyncio.wait_for(page.evaluate(script), 60) == [
        True,
        "Waiting for the server: 1200 ahead of you, about 3 s…",
        "Waiting for the server: it is busy, and will let you in when it can…",
    ]


async def test_the_games_own_predictor_runs_unless_it_is_replaced_or_fails(server, window):
    page = await window(server.http)
    warnings = []
    page.on("console", lambda line: line.type == "warning" and warnings.append(line.text))
    script = """async ([url, endless]) => {
      const { connect } = await import("tickwright");
      async function walk(options, prepare) {
        const client = await connect(url);
        await client.login({ name: "Ada" });
        await client.createRoom({ game: "walkers" });
        await client.start();
        const match = await client.match({ marginMs: 150, ...options });
        const faults = [];
        match.on("predictionFailure", (error) => faults.push(error.fault));
        prepare?.(match);
        match.send({ step: 1 });
        const confirmed = () => match.viewAt(match.confirmedTick).tables.walker[0].x;
        await new Promise((done) => match.on("state", () => confirmed() > 15 && done()));
        const { tick, tables } = match.view;
        const ahead = Math.sign(tables.walker[0].x - match.viewAt(tick).tables.walker[0].x);
        const outcome = [ahead, faults, match.predictionFailure?.code, match.status];
        await client.leaveRoom();
        client.close();
        return outcome;
      }
      const { imports } = JSON.parse(document.querySelector("[type=importmap]").text);
      const sdk = new URL(imports.tickwright, location);
      const { servedPredictor } = await import(new URL("interpreter.js", sdk));
      const { PredictionError } = await import(new URL("program.js", sdk));
      const stumble = ({ tables: { walker } }, seat, { step }) => {
        if (walker[0].x === 3) throw new PredictionError("division", "it divided by zero");
        walker[0].x += step;
      };
      let stalling;
      const stall = ({ schema }) => {
        stalling = servedPredictor({ ...schema, predictor: Uint8Array.from(endless) }, {});
      };
      return Promise.all([
        walk({}),
        walk({ predict: null }),
        walk({ predict: ({ tables }) => (tables.walker[0].x = -1) }),
        walk({ predict: (...given) => stalling?.(...given) }, stall),
        walk({ predict: stumble }),
      ]);
    }"""
    outcomes = await page.evaluate(script, [server.ws, list(HALF_WRITTEN)])
    assert outcomes == [
        [1, [], None, "connected"],
        [0, [], None, "connected"],
        [-1, [], None, "connected"],
        [0, ["endless"], "PREDICTION_FAILED", "connected"],
        [1, ["division"], "PREDICTION_FAILED", "connected"],
    ]
    assert sum("playing on without prediction" in each for each in warnings) == 1


async def test_an_event_driven_match_gets_only_inputs_that_change_and_can_be_left(server, window):
    page = await window(server.http)
    script = """async (url) => {
      const { connect } = await import("tickwright");
      const client = await connect(url);
      await client.login({ name: "Ada" });
      await client.createRoom({ game: "duel" });
      await client.addBot();
      await client.start();
      const match = await client.match();
      const knocks = (n) => new Promise((done) =>
        match.on("state", () => match.view.tables.player[0].knocks === n && done()));
      let asked = 0;
      await match.command("move", { points: 0 });
      match.drive(() => (asked++, { hover: 3 }));
      match.send({ knock: 1 });
      match.send({ knock: 1 });
      await knocks(2);
      await new Promise((done) => setTimeout(done, 400));
      const goesOn = match.presentTick > match.confirmedTick || match.confirmedTick > 30;
      const { hover } = match.view.tables.player[0];
      await client.stepOut();
      const [{ match_id: id }] = await client.ongoingMatches();
      await client.returnToMatch(id);
      const again = await client.match();
      await client.resign(id);
      const few = asked < 8 && match.stats.inputsSent < 4;
      return { hover, goesOn, few, status: match.status, same: again.id === match.id };
    }"""
    assert await asyncio.wait_for(page.evaluate(script, server.ws), 60) == {
        "hover": 3,
        "goesOn": True,
        "few": True,
        "status": "closed",
        "same": True,
    }
