// Stands in for the page of a WebGL build: it runs the calls that webgl_bridge.c passes on.

import { createInterface } from "node:readline";
import { link } from "./emscripten.js";

// Each argument that is a pointer has this much of the heap.
const ROOM = 100_000;
const build = link(WebSocket);

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...words] = line.split(" ");
  const values = words.map((word, place) => {
    if (!word.startsWith("@")) return Number(word);
    build.HEAPU8.set(Buffer.from(word.slice(1), "hex"), place * ROOM);
    return place * ROOM;
  });
  if (build[name].length !== values.length) throw new Error(`${name} has other parameters`);
  const result = build[name](...values) ?? 0;
  const start = values[1] + values[2];
  const received = name.endsWith("Receive") ? build.HEAPU8.subarray(start, start + result) : [];
  process.stdout.write(`${result} ${Buffer.from(received).toString("hex")}\n`);
}
process.exit();
