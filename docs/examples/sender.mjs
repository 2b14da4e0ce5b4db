// Hands an event to Hookline, and retries without the risk of sending it twice.
//
//   node sender.mjs URL ORDER_NUMBER

import { setTimeout as sleep } from "node:timers/promises";

const SERVER = process.env.HOOKLINE_SERVER ?? "http://127.0.0.1:8470";
const TOKEN = process.env.HOOKLINE_TOKEN;
const TRIES = 8;

// Returns the event's id. When an answer is lost the event may be stored already; the key makes
// Hookline answer the next try with that same event.
async function sendEvent(event, idempotencyKey) {
  const headers = { "Idempotency-Key": idempotencyKey };
  if (TOKEN) {
    headers.Authorization = `Bearer ${TOKEN}`;
  }
  const request = { method: "POST", headers, body: JSON.stringify(event) };

  for (let attempt = 1; ; attempt++) {
    const { status, text, retryAfter } = await post(request);
    if (status === 200 || status === 202) {
      return JSON.parse(text).id;
    }
    if (status < 500 || attempt === TRIES) {
      throw new Error(`the event was not accepted: ${text}`);
    }
    await sleep(1000 * (retryAfter || Math.random() * 0.1 * 2 ** attempt));
  }
}

// No answer at all is treated as a 503.
async function post(request) {
  try {
    const signal = AbortSignal.timeout(10_000);
    const response = await fetch(`${SERVER}/v1/events`, { ...request, signal });
    const retryAfter = Number(response.headers.get("Retry-After"));
    return { status: response.status, text: await response.text(), retryAfter };
  } catch (error) {
    return { status: 503, text: String(error.cause ?? error) };
  }
}

// The key comes from the fact being reported, so it is the same even after a crash.
const [url, order] = process.argv.slice(2);
const event = { url, type: "order.paid", payload: { order } };
console.log(await sendEvent(event, `order-${order}-paid`));
