// How the game looks in the browser, and how keys and the mouse become its input.

import { hasTag, shapes } from "tickwright";

/** @import { GameView } from "tickwright" */

const { disc, ring, slab, units } = shapes;
const [WIDTH, HEIGHT] = [960, 600];

/** @type {GameView} */
export default {
  create: ({ match, colourOf, nameOf }) => ({
    actions: match.content.units.wizard.skills.slice(0, 3),

    camera: () => ({ left: -20, top: -20, right: WIDTH + 20, bottom: HEIGHT + 20 }),

    input(view, seat, pad) {
      // Two people on one keyboard have no mouse, and aim at their rival.
      const rival = view.tables.wizard.find((each) => each.team !== seat && each.hp);
      const aim = pad.pointer ?? { x: units(rival?.x ?? 0), y: units(rival?.y ?? 0) };
      return {
        move_x: pad.x,
        move_y: pad.y,
        aim_x: Math.round(Math.min(Math.max(aim.x, 0), WIDTH)),
        aim_y: Math.round(Math.min(Math.max(aim.y, 0), HEIGHT)),
        cast: pad.pressed.indexOf(true) + 1,
      };
    },

    scores: (view) =>
      view.tables.wizard.flatMap(({ seat, kills }) => (seat < 0 ? [] : [{ seat, score: kills }])),

    draw(paint, { tables }) {
      slab(paint, [0, 0, WIDTH, HEIGHT], 0, "#131b2e");
      for (const wall of tables.obstacle) {
        const [across, down] = [wall.half_width, wall.half_height].map((it) => it + wall.radius);
        const box = [wall.x - across, wall.y - down, 2 * across, 2 * down].map(units);
        slab(paint, box, units(wall.radius), "#33436b");
      }
      for (const { x, y, radius, team } of tables.area)
        disc(paint, units(x), units(y), units(radius), `${colourOf(team)}33`);
      for (const { x, y, radius } of tables.projectile)
        disc(paint, units(x), units(y), units(radius) || 4, "#ffb454");
      for (const wizard of tables.wizard.filter((each) => each.hp)) {
        const [x, y, radius] = [wizard.x, wizard.y, wizard.radius].map(units);
        disc(paint, x, y, radius, colourOf(wizard.team));
        if (hasTag(match.content, wizard, "burning")) ring(paint, x, y, radius + 5, "#ff6b3d", 3);
        slab(paint, [x - 22, y - radius - 16, (44 * wizard.hp) / wizard.max_hp, 5], 2, "#5fe3a1");
        if (wizard.mana)
          slab(
            paint,
            [x - 22, y - radius - 10, (44 * wizard.mana) / wizard.max_mana, 3],
            1,
            "#6fa8ff",
          );
        paint.fillStyle = "#e8eefc";
        paint.font = "14px sans-serif";
        paint.textAlign = "center";
        paint.fillText(wizard.seat < 0 ? "" : nameOf(wizard.seat), x, y - radius - 22, 160);
      }
    },
  }),
};
