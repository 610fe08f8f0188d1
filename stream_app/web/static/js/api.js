// Requests to the JSON API. Paths are relative, so the dashboard works under a proxy's prefix.

const TIMEOUT_MS = 10_000;

/** The service did not give what was asked for. No answer at all counts as 503. */
export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function get(endpoint, parameters = {}) {
  const url = `api/${endpoint}${queryString(parameters)}`;
  let response, answer;
  try {
    response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    answer = await response.json();
  } catch (error) {
    throw new Refusal(503, error.message);
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/** Like `get`, but null for something that doesn't exist. */
export async function find(endpoint, parameters) {
  try {
    return await get(endpoint, parameters);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

const remembered = new Map();

/** Like `find`, for what changes only with the snapshot: asked for once, not every second. */
export async function ofSnapshot(status, endpoint, parameters) {
  const key = JSON.stringify([status.run, status.snapshot?.number, parameters]);
  if (remembered.get(endpoint)?.key !== key) {
    remembered.set(endpoint, { key, answer: await find(endpoint, parameters) });
  }
  return remembered.get(endpoint).answer;
}
