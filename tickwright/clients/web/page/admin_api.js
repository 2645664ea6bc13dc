// The admin API, with the token that this tab was given.

import { TickwrightError } from "tickwright";
import { save } from "./dom.js";

const STORAGE_KEY = "tickwright.admin";

export const token = {
  get: () => sessionStorage.getItem(STORAGE_KEY) ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(STORAGE_KEY, value),
};

/**
 * Make a request, and return its response. Any failure throws a TickwrightError.
 * @param {string} method @param {string} path @param {string} [body]
 */
export async function send(method, path, body, bearer = token.get()) {
  const response = await fetch(`api/admin/${path}`, {
    headers: { Authorization: `Bearer ${bearer.replace(/[^ -~]/g, "?")}` },
    method,
    body,
  }).catch(() => {
    throw new TickwrightError("DISCONNECTED", "the server cannot be reached");
  });
  if (response.ok) return response;
  const { code = "INTERNAL", error = response.statusText } = await response
    .json()
    .catch(() => ({}));
  throw new TickwrightError(code, error);
}

/**
 * Make a request, and return its JSON.
 * @param {string} path @param {object} [body] Makes it a POST. @param {string} [bearer]
 */
export async function api(path, body, bearer) {
  return (await send(body ? "POST" : "GET", path, body && JSON.stringify(body), bearer)).json();
}

/** Save a file from the API. A link cannot carry the token, so it is fetched first. @param {string} name */
export async function download(name, path = `replays/${name}`) {
  save(await (await send("GET", path)).blob(), name);
}
