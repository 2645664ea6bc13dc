// Links the package's .jslib as Emscripten does, against a stand-in for the heap.

import { readFileSync } from "node:fs";
import vm from "node:vm";

const LIBRARY = "csharp/Runtime/Unity/WebGL/TickwrightSocket.jslib";

/**
 * Returns the build's global scope. As in a real build, only the text of each function gets there,
 * with the objects that it lists as dependencies.
 */
export function link(WebSocket, heapBytes = 1 << 20) {
  const library = {};
  vm.runInNewContext(readFileSync(LIBRARY, "utf8"), {
    LibraryManager: { library },
    mergeInto: Object.assign,
    autoAddDeps(functions, dependency) {
      for (const name of Object.keys(functions)) functions[`${name}__deps`] = [dependency];
    },
  });
  const build = vm.createContext({ WebSocket, fetch, AbortController, TextEncoder });
  build.HEAPU8 = new Uint8Array(new SharedArrayBuffer(heapBytes));
  build.UTF8ToString = (at) =>
    Buffer.from(build.HEAPU8.subarray(at, build.HEAPU8.indexOf(0, at))).toString();
  for (const [name, value] of Object.entries(library)) {
    if (typeof value !== "function") continue;
    for (const each of library[`${name}__deps`] ?? [])
      vm.runInContext(`var ${each.slice(1)} = ${JSON.stringify(library[each])};`, build);
    vm.runInContext(`var ${name} = ${value};`, build);
  }
  return build;
}
