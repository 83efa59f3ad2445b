// ioredis's cluster client against the cluster of the node on the given port.
"use strict";

const { deepEqual } = require("node:assert/strict");
const { once } = require("node:events");
const { Cluster } = require("ioredis");

const connect = () =>
  new Cluster([{ host: "127.0.0.1", port: Number(process.argv[2]) }], {
    slotsRefreshTimeout: 20000,
  });

async function main() {
  const [cluster, other] = [connect(), connect()];
  const keys = Array.from({ length: 100 }, (_, number) => `js:${number}`);
  await Promise.all(keys.map((key) => cluster.set(key, key)));
  deepEqual(await Promise.all(keys.map((key) => other.get(key))), keys);
  deepEqual(cluster.nodes("master").length, 3);
  deepEqual(await cluster.multi().incr("{cart}a").incr("{cart}b").exec(), [[null, 1], [null, 1]]);

  const popped = other.blpop("jobs", 20);
  await cluster.rpush("jobs", "first");
  deepEqual(await popped, ["jobs", "first"]);

  await other.subscribe("news");
  const heard = once(other, "message");
  await cluster.publish("news", "high tide");
  deepEqual(await heard, ["news", "high tide"]);

  await cluster.set("finished", "yes");
  await Promise.all([cluster.quit(), other.quit()]);
}

main();
