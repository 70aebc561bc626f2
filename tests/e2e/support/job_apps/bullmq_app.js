// A BullMQ app. With `work QUEUE...` it is a worker, and otherwise it takes the test's orders, which
// `support/frameworks.py` describes.
const fs = require("node:fs");
const readline = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { Queue, Worker } = require("bullmq");
const { Cluster, Redis } = require("ioredis");

const app = JSON.parse(process.env.APP);
const { cluster, named = true, prefix = "bull", ...workerOptions } = app.settings;
const connection = cluster ? new Cluster([app.url]) : new Redis(app.url, { maxRetriesPerRequest: null });

function note(event, job = "-") {
  fs.appendFileSync(app.journal, `${event} ${job} ${process.env.POD} ${process.pid} ${Date.now() / 1000}\n`);
}

async function perform({ name, data, attemptsMade }) {
  if (data.failsOnce && attemptsMade === 0) {
    note("failed", name);
    throw new Error("the first attempt fails");
  }
  note("started", name);
  const deadline = Date.now() + 1000 * (data.seconds ?? Number.POSITIVE_INFINITY);
  while (Date.now() < deadline && !fs.existsSync(`${app.journal}.${name}`)) await sleep(50);
  note("finished", name);
}

async function work(queues) {
  const options = { connection, prefix, name: named ? process.env.POD : undefined, ...workerOptions };
  const workers = queues.map((queue) => new Worker(queue, perform, options));
  process.on("SIGTERM", async () => {
    await Promise.all(workers.map((worker) => worker.close()));
    process.exit();
  });
  await Promise.all(workers.map((worker) => worker.waitUntilReady()));
  note("ready");
}

async function obey() {
  const queues = {};
  const open = (name) => (queues[name] ??= new Queue(name, { connection, prefix }));
  const actions = {
    add({ name, queue, seconds, delay, priority, retry_in: retryIn }) {
      const options = { jobId: name, delay: 1000 * delay, priority, attempts: 2, backoff: 1000 * retryIn };
      return open(queue).add(name, { seconds, failsOnce: retryIn > 0 }, options);
    },
    pause: () => open(app.queue).pause(),
    resume: () => open(app.queue).resume(),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [action, parameters] = JSON.parse(line);
    await actions[action](parameters);
    console.log("done");
  }
  process.exit();
}

if (process.argv[2] === "work") work(process.argv.slice(3));
else obey();
