// Webhooks on BullMQ, with bulk adds and pipelining. Finished jobs are dropped.

import { Queue, Worker } from "bullmq";
import { concurrency, deliver, role, serveIntake, storePort } from "./webhooks.js";

const connection = { host: "127.0.0.1", port: storePort, enableAutoPipelining: true };

if (role === "worker") {
  const options = { connection, concurrency };
  await new Worker("webhooks", (job) => deliver(job.data), options).waitUntilReady();
} else {
  const defaultJobOptions = { attempts: 8, removeOnComplete: true };
  const queue = new Queue("webhooks", { connection, defaultJobOptions });
  await queue.waitUntilReady();
  serveIntake((events) => queue.addBulk(events.map((data) => ({ name: "webhook", data }))));
}
console.log("ready");
