// The console's view of a running match.

import { Rejoiner, routeOf } from "../sdk/join.js";
import { Match } from "../sdk/match.js";
import { api } from "./admin_api.js";
import { button, el, refresh, sentence, show } from "./dom.js";
import { spectatorPlayback } from "./playback.js";
import { Stage, loadView } from "./stage.js";

/** Show a match until `signal` is aborted. @param {string} id @param {AbortSignal} signal */
export async function spectate(id, signal) {
  const path = `matches/${encodeURIComponent(id)}`;
  const ask = async () => routeOf(await api(`${path}/spectate`, {}), location.href);
  const match = await Match.open(new Rejoiner(await ask(), ask));
  if (signal.aborted) return match.close();
  signal.addEventListener("abort", () => match.close());
  const view = await loadView(match.game);
  if (signal.aborted) return;

  const leave = () => (location.hash = "matches");
  const pause = button("", () => api(`${path}/${match.paused ? "resume" : "pause"}`, {}), "quiet");
  const label = () => refresh(pause, match.paused ? "Resume match" : "Pause match");
  match.on("pace", label);
  label();
  const playback = spectatorPlayback(match);
  const stage = new Stage(view, [match], { playback, leave, buttons: [pause] });
  signal.addEventListener("abort", () => stage.close());

  function showEnd() {
    if (match.status !== "closed" || signal.aborted) return;
    const { result, failure } = match;
    const why = result ? stage.summary(result) : [el("h1", "", sentence(failure ?? "closed"))];
    stage.cover(...why, button("Back to the console", leave, "primary"));
  }
  match.on("status", showEnd);
  show(stage.element);
  showEnd();
}
