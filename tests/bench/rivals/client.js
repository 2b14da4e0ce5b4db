// The rivals' HTTP client: undici, with one TLS context, and for each host a pool of connections,
// its address and its last TLS session. undici's own cache loses sessions to the garbage collector.

import { lookup } from "node:dns/promises";
import { readFileSync } from "node:fs";
import { connect, createSecureContext } from "node:tls";
import { Pool } from "undici";

const KEEP_ALIVE_MS = 118000; // as libcurl's

function tlsConnector(secureContext) {
  let address;
  let session;
  return async ({ hostname, port }, callback) => {
    address ??= (await lookup(hostname)).address;
    const socket = connect({ host: address, port, servername: hostname, secureContext, session });
    socket.setNoDelay(true);
    socket.on("session", (ticket) => (session = ticket));
    socket.once("error", callback);
    socket.once("secureConnect", () => callback(null, socket.off("error", callback)));
  };
}

// Returns a function that gives the pool of an origin.
export function createClient(authorities) {
  const secureContext = authorities && createSecureContext({ ca: readFileSync(authorities) });
  const pools = new Map();
  return (origin) => {
    if (!pools.has(origin)) {
      const connect = secureContext ? tlsConnector(secureContext) : undefined;
      pools.set(origin, new Pool(origin, { connect, keepAliveTimeout: KEEP_ALIVE_MS }));
    }
    return pools.get(origin);
  };
}
