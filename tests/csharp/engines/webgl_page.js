// Stands in for the page of a WebGL build: it runs the calls that webgl_bridge.c passes on.

import { createInterface } from "node:readline";
import { link } from "./emscripten.js";

const POINTER = 1000;
const build = link(WebSocket);

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...words] = line.split(" ");
  const values = words.map((word) => {
    if (!word.startsWith("@")) return Number(word);
    build.HEAPU8.set(Buffer.from(word.slice(1), "hex"), POINTER);
    return POINTER;
  });
  if (build[name].length !== values.length) throw new Error(`${name} has other parameters`);
  const result = build[name](...values) ?? 0;
  const start = POINTER + values[2];
  const received = name.endsWith("Receive") ? build.HEAPU8.subarray(start, start + result) : [];
  process.stdout.write(`${result} ${Buffer.from(received).toString("hex")}\n`);
}
process.exit();
