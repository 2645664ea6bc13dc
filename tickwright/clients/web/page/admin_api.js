// The admin API, with the token that this tab was given.

import { TickwrightError } from "tickwright";

const STORAGE_KEY = "tickwright.admin";

export const token = {
  get: () => sessionStorage.getItem(STORAGE_KEY) ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(STORAGE_KEY, value),
};

/** @param {string} path @param {object} [body] Makes it a POST. */
export async function request(path, body, bearer = token.get()) {
  const response = await fetch(`api/admin/${path}`, {
    headers: { Authorization: `Bearer ${bearer.replace(/[^ -~]/g, "?")}` },
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => {
    throw new TickwrightError("DISCONNECTED", "the server cannot be reached");
  });
  if (response.ok) return response;
  const { code = "INTERNAL", error = response.statusText } = await response
    .json()
    .catch(() => ({}));
  throw new TickwrightError(code, error);
}

/** @param {string} path @param {object} [body] @param {string} [bearer] */
export const api = async (path, body, bearer) => (await request(path, body, bearer)).json();

/** A link cannot carry the token, so the file is fetched first. @param {string} name */
export async function download(name) {
  const href = URL.createObjectURL(await (await request(`replays/${name}`)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
