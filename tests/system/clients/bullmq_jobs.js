// A BullMQ worker runs jobs from the server on the given port.
"use strict";

const { deepEqual, rejects } = require("node:assert/strict");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");

const options = { connection: { host: "127.0.0.1", port: Number(process.argv[2]) } };

async function work(job) {
  if (job.name === "sum") return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
  if (job.attemptsMade < job.data.failures) throw new Error("not yet");
  return job.data.number * 2;
}

async function main() {
  const queue = new Queue("{numbers}", options);
  const flows = new FlowProducer(options);
  const events = new QueueEvents("{numbers}", { ...options, lastEventId: "0" });
  const worker = new Worker("{numbers}", work, options);
  const result = async (job) => (await job).waitUntilFinished(events, 60_000);

  deepEqual(await result(queue.add("plain", { number: 1 })), 2);
  deepEqual(await result(queue.add("later", { number: 2 }, { delay: 50, priority: 3 })), 4);
  deepEqual(await result(queue.add("retried", { number: 3, failures: 2 }, { attempts: 3 })), 6);
  await rejects(result(queue.add("failing", { failures: 1 })), /not yet/);

  const children = [4, 5].map((number) => ({ name: "part", queueName: "{numbers}", data: { number } }));
  const flow = await flows.add({ name: "sum", queueName: "{numbers}", children });
  deepEqual(await result(flow.job), 18);
  deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 6, failed: 1 });

  await (await queue.client).set("finished", "yes");
  await Promise.all([worker, events, flows, queue].map((part) => part.close()));
}

main();
