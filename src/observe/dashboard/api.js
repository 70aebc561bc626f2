// The dashboard's client for spate's live API, with the types of its replies (see docs/reference/live-api.md).

/**
 * @typedef {{version: string, command: string, role: string, notice: ?string, objects: number}} Info
 * @typedef {{name: string, value: number, target: number, valueText: string, targetText: string}} Metric
 * @typedef {{at: string, from: ?number, to: ?number, state: string, reason: string}} Decision
 * @typedef {[time: number, load: ?number, wanted: ?number, current: ?number, ready: ?number]} Point
 * @typedef {{now: string, loadUnit: string, points: Point[], decisions: Decision[]}} History
 * @typedef {{type: string, name: ?string, text: string, error?: ?string}} Trigger
 * @typedef {{now: string, total: number, offset: number, states: Record<string, number>, items: Row[]}} Page
 * @typedef {{summary: string, why: string[], wait: string[], next: string[]}} Explanation
 * @typedef {{targetSeconds: number, expectedSeconds: ?number, arrivalsPerSecond: number, itemSeconds: ?number,
 *   itemsAtOnce: number, startSeconds: number, needed: ?number}} Wait
 * @typedef {Row & {explanation: Explanation, wait: ?Wait, triggers: Trigger[]}} Detail
 *
 * @typedef {object} Row
 * @property {string} kind
 * @property {string} namespace
 * @property {string} name
 * @property {?string} scales
 * @property {string} state
 * @property {boolean} trouble
 * @property {string[]} triggerTypes
 * @property {?Metric} reading
 * @property {?number} current
 * @property {?number} ready
 * @property {?number} wanted
 * @property {number} min
 * @property {?number} max
 * @property {?string} changedAt
 */

const TIMEOUT_MS = 15_000;

/** spate answered with HTTP 4xx. Any other error means that spate cannot be reached. */
export class ClientError extends Error {}

/**
 * @template T
 * @param {string} route
 * @returns {Promise<T>}
 */
export async function get(route) {
  const reply = await fetch(`api/v1/${route}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await reply.json();
  if (reply.ok) return body;
  throw reply.status < 500 ? new ClientError(body.error) : new Error(body.error);
}
