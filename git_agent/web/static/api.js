// Requests to the service, with the token that this browser traded the link's for.

const authorization = (token = localStorage.getItem("token")) => ({ authorization: `Bearer ${token}` });
const offline = document.querySelector("#offline");

export async function signIn(printed) {
  const response = await fetch("/api/session", { method: "POST", headers: authorization(printed) });
  if (response.ok) localStorage.setItem("token", (await response.json()).token);
}

async function request(path, options) {
  const headers = { ...authorization(), "content-type": "application/json" };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Start `git agent serve` again, and open its new link.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: "The server failed. Its terminal says why." }));
  throw Object.assign(new Error(answer.error), { status: response.status, stale: answer.stale });
}

export const get = async (path, query = {}) =>
  (await request(`${path}?${new URLSearchParams(query)}`)).json();
export const send = async (path, body = {}, method = "POST") =>
  (await request(path, { method, body: JSON.stringify(body) })).json();

/** Hand each server-sent event to `handle`, after an `open` for each connection. EventSource sends no token. */
export async function listen(path, signal, handle) {
  while (!signal.aborted) {
    // A browser allows a host six connections, so tabs that nobody sees give theirs up.
    const hidden = new AbortController();
    const either = AbortSignal.any([signal, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: either });
    try {
      if (!document.hidden) await read(await request(path, { signal: either }), handle);
    } catch {
      offline.hidden = either.aborted;
    }
    hidden.abort();
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

async function read(response, handle) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  offline.hidden = true;
  handle("open");
  for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
    const messages = (rest + chunk.value).split("\n\n");
    rest = messages.pop();
    for (const message of messages) {
      const [, kind, data] = message.match(/^event: (\w+)\ndata: (.*)$/) ?? [];
      if (kind) handle(kind, JSON.parse(data).text);
    }
  }
}

/** Calls of the result run one after another, so that no slow answer overwrites a newer one. */
export function inTurn(task) {
  let last = Promise.resolve();
  return (...args) => (last = last.catch(() => {}).then(() => task(...args)));
}
