// What a team would write around a job queue: an HTTP intake and a signed delivery.
// A rival's arguments are its role (intake or worker), its store's port, its own port, how many
// deliveries it makes at once, and the authorities to trust.

import { createHmac, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createClient } from "./client.js";

export const role = process.argv[2];
export const [storePort, intakePort, concurrency] = process.argv.slice(3, 6).map(Number);

const poolFor = createClient(process.argv[6]);

export async function deliver({ id, url, body }) {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", "the benchmark's secret")
    .update(`${id}.${timestamp}.${body}`)
    .digest("base64");
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };
  const pathAt = url.indexOf("/", "https://".length);
  const pool = poolFor(url.slice(0, pathAt));
  const response = await pool.request({ method: "POST", path: url.slice(pathAt), headers, body });
  await response.body.dump();
  if (response.statusCode >= 300) {
    throw new Error(`the receiver answered ${response.statusCode}`);
  }
}

// Answers 202 once `storeAll` has made the event durable. Events that come during one write share
// the next, as they do in Hookline.
export function serveIntake(storeAll) {
  let queued = [];
  let isWriting = false;

  async function writeQueued() {
    while (queued.length > 0) {
      const group = queued;
      queued = [];
      const status = await storeAll(group.map(({ event }) => event)).then(
        () => 202,
        () => 500,
      );
      for (const { event, response } of group) {
        response.statusCode = status;
        response.end(`{"id":"${event.id}"}`);
      }
    }
    isWriting = false;
  }

  function accept(text, response) {
    let event;
    try {
      const { url, payload } = JSON.parse(text);
      event = { id: randomUUID(), url, body: JSON.stringify(payload) };
    } catch {
      response.writeHead(400).end();
      return;
    }
    queued.push({ event, response });
    if (!isWriting) {
      isWriting = true;
      setImmediate(writeQueued);
    }
  }

  createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => accept(Buffer.concat(chunks).toString(), response));
  }).listen(intakePort, "127.0.0.1");
}
