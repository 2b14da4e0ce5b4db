// Webhooks on graphile-worker, with bulk adds, a local queue and batched completions.

import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { concurrency, deliver, role, serveIntake, storePort } from "./webhooks.js";

const connectionString = `postgres://postgres@127.0.0.1:${storePort}/postgres`;
const logger = new Logger(() => (level, message) => {
  if (level === "error") {
    console.error(message);
  }
});

if (role === "worker") {
  await run({
    connectionString,
    logger,
    concurrency,
    maxPoolSize: 10,
    noHandleSignals: true,
    taskList: { webhook: deliver },
    preset: {
      worker: {
        localQueue: { size: Math.max(500, 2 * concurrency) },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      },
    },
  });
} else {
  const queue = await makeWorkerUtils({ connectionString, logger, maxPoolSize: 8 });
  serveIntake((events) =>
    queue.addJobs(events.map((payload) => ({ identifier: "webhook", payload }))),
  );
}
console.log("ready");
