// A webhook receiver that verifies each request and handles each event once.
//
//   npm install node-sqlite3-wasm
//   WEBHOOK_SECRET=whsec_... node receiver.mjs [PORT]

import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import sqlite from "node-sqlite3-wasm";

const TOLERANCE_SECONDS = 300;
const MAX_BODY_BYTES = 1024 * 1024;

const secret = process.env.WEBHOOK_SECRET;
if (!secret) {
  console.error("Set WEBHOOK_SECRET to the endpoint's secret.");
  process.exit(2);
}
const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice(6), "base64") : secret;

const db = new sqlite.Database("received.db");
db.exec("CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, body BLOB NOT NULL)");

// Checks the bytes as they came: JSON that was parsed and printed again would not match.
function isAuthentic(headers, body) {
  const timestamp = headers["webhook-timestamp"];
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
  const hmac = createHmac("sha256", key).update(`${headers["webhook-id"]}.${timestamp}.`);
  const expected = Buffer.from(`v1,${hmac.update(body).digest("base64")}`);

  // While a secret is being rotated, there are several signatures.
  const signatures = (headers["webhook-signature"] ?? "").split(" ").map((s) => Buffer.from(s));
  const matches = (given) => given.length === expected.length && timingSafeEqual(given, expected);
  return isRecent && signatures.some(matches);
}

// Returns false for a repeat. The id and the work commit together, or not at all.
function handleOnce(id, body) {
  db.exec("BEGIN");
  try {
    const insert = "INSERT INTO events VALUES (?, ?) ON CONFLICT (id) DO NOTHING";
    const isNew = db.run(insert, [id, body]).changes === 1;
    if (isNew) {
      console.log(`handling ${id}`); // Your own writes go here.
    }
    db.exec("COMMIT");
    return isNew;
  } catch (error) {
    db.exec("ROLLBACK");
    throw error;
  }
}

async function answer(request) {
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) {
    return [413, "no length, or too large"];
  }
  const body = await buffer(request);
  if (!isAuthentic(request.headers, body)) {
    return [401, "bad signature"];
  }
  // A repeat gets a success too, or it would be sent yet again.
  return [200, handleOnce(request.headers["webhook-id"], body) ? "handled" : "duplicate"];
}

const server = createServer(async (request, response) => {
  const [status, text] = await answer(request).catch((error) => {
    console.error(error);
    return [500, "try again"];
  });
  response.writeHead(status).end(text);
});
server.listen(Number(process.argv[2] ?? 9000), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}/`);
});
