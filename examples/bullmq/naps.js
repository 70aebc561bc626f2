// A BullMQ job that sleeps. `node naps.js SECONDS...` adds one for each number, and `node naps.js work` runs them.
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");

const redis = new URL(process.env.REDIS_URL ?? "redis://127.0.0.1:6379");
const connection = { host: redis.hostname, port: Number(redis.port) };

/** @param {import("bullmq").Job<{ seconds: number }>} job */
async function nap({ data: { seconds } }) {
  console.log(`started a nap of ${seconds} s`);
  await sleep(1000 * seconds);
  console.log(`finished a nap of ${seconds} s`);
}

function work() {
  // The name tells spate which replica runs a job. Without it, spate keeps every replica that might be the one.
  const worker = new Worker("naps", nap, { connection, name: process.env.POD_NAME, concurrency: 2 });
  // By default Node.js exits at once on SIGTERM. This takes no new job, and waits for those that run.
  process.on("SIGTERM", () => worker.close());
}

/** @param {number[]} lengths */
async function add(lengths) {
  const queue = new Queue("naps", { connection });
  await queue.addBulk(lengths.map((seconds) => ({ name: "nap", data: { seconds } })));
  await queue.close();
}

if (process.argv[2] === "work") work();
else add(process.argv.slice(2).map(Number));
