// Calls the HTTP routes that a studio has added to its server.

import { TickwrightError, lost } from "./errors.js";

/** The codes of answers that name none. @type {Record<number, string>} */
const CODES = {
  400: "INVALID_ARGUMENT",
  401: "BAD_TOKEN",
  403: "NOT_ALLOWED",
  404: "NOT_FOUND",
  405: "NOT_FOUND",
  413: "TOO_LARGE",
  429: "RATE_LIMITED",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "TIMED_OUT",
};
const MAX_MESSAGE_CHARS = 200;

/**
 * Make the request for `Client.fetch`.
 * @param {string} gateway Its WebSocket's address. @param {string} token @param {string} path
 * @param {{method?: string, body?: unknown, signal?: AbortSignal}} options
 */
export async function callRoute(gateway, token, path, { method, body, signal }) {
  // The path is only ever appended, so that it cannot take the token to another host.
  const { protocol, host, pathname } = new URL(gateway);
  const root = `${protocol.replace("ws", "http")}//${host}${pathname.replace(/\/$/, "")}`;
  const url = `${root}/${path.replace(/^\//, "")}`;
  /** @type {Record<string, string>} */
  const headers = { Authorization: `Bearer ${token}` };
  const json = JSON.stringify(body);
  if (json) headers["Content-Type"] = "application/json";
  const request = new Request(url, {
    method: method ?? (json ? "POST" : "GET"),
    headers,
    body: json,
    signal,
  });
  let response, text;
  try {
    response = await fetch(request);
    text = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : lost(`${path} could not be reached`);
  }
  const isJson = text && response.headers.get("Content-Type")?.startsWith("application/json");
  const answer = isJson ? JSON.parse(text) : text;
  if (response.ok) return answer;
  throw new TickwrightError(
    answer?.code ?? CODES[response.status] ?? "INTERNAL",
    answer?.error ?? `${path}: ${text.slice(0, MAX_MESSAGE_CHARS) || response.status}`,
    1000 * Number(response.headers.get("Retry-After")) || 0,
  );
}
