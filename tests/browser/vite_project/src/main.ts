// A client as a user would write it. Each `@ts-expect-error` is a mistake that must not compile.

import { connect, fixed, openReplay, TickwrightError } from "tickwright";
import type { GameView, Match, Row, View } from "tickwright";
import type { ArenaGame } from "./generated/arena";
import { Mood, type SignRow, type SignsGame, Wood } from "./generated/signs";
import "./odd_names";

export async function play(url: string, label: HTMLElement) {
  const client = await connect<SignsGame>(url);
  await client.login({ name: "Ada" });
  await client.createRoom({ game: "signs", options: { ticks: "60", weather: "rain" } });
  // @ts-expect-error
  await client.createRoom({ game: "signs", options: { weather: "snow" } });
  // @ts-expect-error
  await client.joinOrCreate({ game: "signs", options: { tiks: "60" } });

  const match = await client.match({
    predict: (view, seat, input) => void (view.tables.sign[seat].mood = input.mood),
  });
  const sign: SignRow = match.interpolated().tables.sign[0];
  label.textContent = sign.words.toUpperCase() + sign.x / fixed.ONE + match.options.weather.length;
  label.hidden = sign.wood === Wood.OAK || sign.wood === 0 || sign.mood === match.enums.Mood.CALM;
  // @ts-expect-error
  sign.wordz;
  // @ts-expect-error
  match.view.tables.sign[0].draft;
  // @ts-expect-error
  match.viewAt(1).tables.signs;
  // @ts-expect-error
  sign.words * 2;

  match.onEvent("said", ({ words }, tick) => label.append(words.trim(), tick.toFixed()));
  match.on("event", (name, fields) => name === "said" && label.append(fields.aside));
  // @ts-expect-error
  match.onEvent("billed", () => {});

  match.send({ mood: Mood.CROSS });
  match.drive((view) => ({ mood: view.tables.sign[0].mood }));
  // @ts-expect-error
  match.send({ mood: 7 });
  // @ts-expect-error
  match.send({ step: 1 });

  try {
    const tick: number = await match.command("carve", { depth: 1, words: "hi", wood: "ASH" });
    await match.command("wave");
    return tick;
  } catch (error) {
    if (error instanceof TickwrightError) label.append(error.code);
  }
  // @ts-expect-error
  await match.command("carve");
  // @ts-expect-error
  await match.command("carve", { depth: 1, wood: "ELM" });
  // @ts-expect-error
  await match.command("wave", { seat: 1 });
}

export const arenaView: GameView<ArenaGame> = {
  create: ({ match }) => ({
    camera: () => ({ left: 0, top: 0, right: match.options.score_limit, bottom: 1 }),
    input: (_view, _seat, pad) => ({ move_x: pad.x, fire: pad.held[0] }),
    draw(paint, view) {
      for (const hero of view.tables.hero) paint.fillRect(hero.x, hero.y, 1, 1);
      // @ts-expect-error
      view.tables.hero[0].health;
    },
    onEvent: (name, fields, _view) => void (name === "wound" && fields.damage),
  }),
};

export async function withoutGeneratedTypes(url: string) {
  const match: Match = await openReplay(url);
  const view: View = match.view;
  const row: Row = view.tables.anything[0];
  match.send({ any: row.field, other: true });
  match.onEvent("any", (fields) => fields.x + 1);
  await match.command("any");
  await (await connect(url)).createRoom({ game: url, options: { any: url } });
  return (await openReplay<SignsGame>(url)).view.tables.sign[0].words.length;
}

Object.assign(globalThis, { play, arenaView });
