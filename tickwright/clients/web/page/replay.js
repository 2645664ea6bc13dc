// The page of `tickwright replay view`.

import { openReplay } from "tickwright";
import { banner, el, notice, ownSocket, sentence, show } from "./dom.js";
import { replayPlayback } from "./playback.js";
import { Stage, loadView } from "./stage.js";

try {
  const match = await openReplay(ownSocket());
  show(
    new Stage(await loadView(match.game, match.rulesId), [match], {
      playback: replayPlayback(match),
    }).element,
  );
  match.on("status", (status, error) =>
    banner(status === "reconnecting" ? "Reconnecting…" : error ? sentence(error) : ""),
  );
} catch (error) {
  show(notice(el("h1", "", "The replay cannot be shown"), el("p", "muted", sentence(error))));
}
