// The dashboard's client for spate's live API, with the types of its replies (see docs/reference/live-api.md).

/**
 * @typedef {{file: string, line: ?number, object: ?string, cause: string, fix: ?string}} Mistake
 * @typedef {{version: string, command: string, notice: ?string, mistakes: Mistake[]}} Info
 * @typedef {{name: string, value: number, target: number, valueText: string, targetText: string}} Metric
 * @typedef {{at: string, from: ?number, to: ?number, state: string, reason: string}} Decision
 * @typedef {[time: number, load: ?number, wanted: ?number, current: ?number, ready: ?number]} Point
 * @typedef {{now: string, loadUnit: string, points: Point[], decisions: Decision[]}} History
 * @typedef {{type: string, name: ?string, text: string, source?: ?string, error?: ?string}} Trigger
 * @typedef {{now: string, total: number, offset: number, states: Record<string, number>, items: Row[]}} Page
 * @typedef {{summary: string, workers: string[], why: string[], wait: string[], next: string[]}} Explanation
 * @typedef {{targetSeconds: number, expectedSeconds: ?number, arrivalsPerSecond: number, itemSeconds: ?number,
 *   itemsAtOnce: number, startSeconds: number, needed: ?number}} Wait
 * @typedef {{failing: number, draining: number, killed: number}} Health
 * @typedef {{seconds: number, replicaHours: ?number, idleReplicaHours: ?number, idleShare: ?number, items: ?number,
 *   meanWaitSeconds: ?number, longestWaitSeconds: ?number, estimated: string[]}} Usage
 * @typedef {Row & {explanation: Explanation, health: ?Health, wait: ?Wait, triggers: Trigger[]}} Detail
 *
 * @typedef {object} Row
 * @property {string} kind
 * @property {string} namespace
 * @property {string} name
 * @property {?string} scales
 * @property {string} state
 * @property {boolean} trouble
 * @property {?string} note
 * @property {string[]} triggerTypes
 * @property {?string} gateway
 * @property {?Metric} reading
 * @property {?number} current
 * @property {?number} ready
 * @property {?number} wanted
 * @property {number} min
 * @property {?number} max
 * @property {?string} changedAt
 * @property {?Usage} usage
 */

const TIMEOUT_MS = 15_000;

/** spate answered with HTTP 4xx, so the request itself is wrong. */
export class ClientError extends Error {}

/** `spate dashboard` answered that it cannot reach the leader, and the message says why. */
export class GatewayError extends Error {}

/**
 * @template T
 * @param {string} route
 * @returns {Promise<T>}
 */
export async function get(route) {
  const reply = await fetch(`api/v1/${route}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await reply.json();
  if (reply.ok) return body;
  throw reply.status < 500 ? new ClientError(body.error) : new GatewayError(body.error);
}
