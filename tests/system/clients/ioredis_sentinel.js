// ioredis's Sentinel client, on the sentinels' ports. The primary dies once `stage` is ready.
"use strict";

const { deepEqual, notEqual } = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const Redis = require("ioredis");

const sentinels = process.argv.slice(2).map((port) => ({ host: "127.0.0.1", port: Number(port) }));
const connect = (options) =>
  new Redis({ sentinels, name: "main", maxRetriesPerRequest: null, ...options }).on("error", () => {});

async function main() {
  const primary = connect({ failoverDetector: true });
  const replica = connect({ role: "slave" });
  await primary.set("greeting", "hello");
  while ((await replica.get("greeting")) !== "hello") await sleep(10);
  const heir = replica.stream.remotePort;
  notEqual(primary.stream.remotePort, heir);
  replica.disconnect();

  while (primary.stream.remotePort !== heir) {
    await primary.set("stage", "ready");
    await sleep(10);
  }
  deepEqual(await primary.get("greeting"), "hello");
  await primary.set("stage", "finished");
  primary.disconnect();
}

main();
