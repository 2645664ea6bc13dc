// How the game looks, and how a pad becomes its input. There is no physics here: the page runs
// physics.py, compiled, and hands `draw` the rows where they should be seen.

import { Effects } from "./effects.js";
import { Hud } from "./hud.js";
import { drawBall, drawDisc, drawName, drawPitch, measure } from "./pitch.js";

/** @import { GameView, View } from "tickwright" */

const SCOREBOARD_PIXELS = 44;
const QUARTER_TURN = Math.PI / 2;

/** @type {GameView} */
export default {
  create({ match, localSeats, nameOf, colourOf, hud: layer }) {
    const pitch = measure(match.content);
    const hud = new Hud(layer, match, nameOf);
    const effects = new Effects(pitch);
    // On an upright phone the pitch is turned, so that the player attacks up the screen. This is
    // the turn, in quarters clockwise.
    let turn = 0;

    /** @param {View} view */
    const upright = (view) => (view.tables.seat[localSeats[0]].team === 0 ? -1 : 1);

    return {
      actions: ["Kick"],

      input: (view, seat, { x, y, held: [kick] }) =>
        turn ? { move_x: turn * y, move_y: -turn * x, kick } : { move_x: x, move_y: y, kick },

      camera(view, screen) {
        turn = localSeats.length && screen.height > screen.width ? upright(view) : 0;
        const halves = [pitch.halfLength, pitch.halfWidth].map((half) => half + pitch.runOff);
        const [right, bottom] = turn ? halves.reverse() : halves;
        const scoreboard = (2 * bottom * SCOREBOARD_PIXELS) / (screen.height - SCOREBOARD_PIXELS);
        return { left: -right, top: -bottom - scoreboard, right, bottom };
      },

      draw(paint, view, pixel) {
        // Discs and the ball are drawn ahead of the server, and so is what goes with them.
        const tick = view.predictedTick ?? view.tick;
        const { disc: discs, ball: balls, match: matches } = view.tables;
        const isLinedUp = matches[0].line_up_at <= tick && tick < matches[0].whistle_at;
        hud.update(view, tick);

        paint.rotate(turn * QUARTER_TURN);
        drawPitch(paint, pitch);
        effects.drawTrail(paint, balls[0], isLinedUp);
        for (const disc of discs) {
          effects.drawKick(paint, disc, tick);
          drawDisc(paint, pitch, disc, colourOf(disc.seat), localSeats.includes(disc.seat));
        }
        for (const disc of discs)
          drawName(paint, pitch, disc, nameOf(disc.seat), pixel, -turn * QUARTER_TURN);
        drawBall(paint, pitch, balls[0]);
        effects.drawConfetti(paint);
      },

      // Only the server awards a goal, so a celebration never has to be taken back.
      onEvent(name, goal, view) {
        if (name !== "goal") return;
        hud.celebrate(goal);
        effects.throwConfetti(view.tables.ball[0], goal.team);
      },

      verdict() {
        const teams = match.view.tables.team;
        if (teams.some((team) => team.has_forfeited)) return undefined;
        const [red, blue] = teams.map((team) => team.goals);
        const score = `${Math.max(red, blue)}–${Math.min(red, blue)}`;
        if (red === blue) return `A draw, ${score}`;
        return `${match.teamNames[red > blue ? 0 : 1]} wins ${score}`;
      },

      figures: (seat) => ({
        Goals: match.view.tables.disc.find((disc) => disc.seat === seat)?.goals ?? 0,
      }),
    };
  },
};
