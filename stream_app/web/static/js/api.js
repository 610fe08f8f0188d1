// Requests to the JSON API. Paths are relative, so the dashboard works under a proxy's prefix.

const TIMEOUT_MS = 10_000;

/** The service answered, but not with what was asked for. */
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
  const response = await fetch(`api/${endpoint}${queryString(parameters)}`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const explained = response.headers.get("Content-Type")?.includes("json");
  const reason = explained ? (await response.json()).error : `HTTP ${response.status}`;
  throw new Refusal(response.status, reason);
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
