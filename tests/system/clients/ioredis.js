// ioredis against the server on the given port.
"use strict";

const { deepEqual } = require("node:assert/strict");
const { once } = require("node:events");
const Redis = require("ioredis");

const connect = () => new Redis(Number(process.argv[2]), "127.0.0.1");

async function main() {
  const [redis, other] = [connect(), connect()];
  deepEqual(await redis.set("greeting", "héllo", "EX", 100), "OK");
  deepEqual(await redis.mget("greeting", "absent"), ["héllo", null]);
  await redis.hset("session", { user: "ada" });
  deepEqual(await redis.hgetall("session"), { user: "ada" });
  deepEqual(await redis.pipeline().incr("count").get("count").exec(), [[null, 1], [null, "1"]]);

  await redis.watch("count");
  await other.incr("count");
  deepEqual(await redis.multi().set("count", 0).exec(), null);
  deepEqual(await redis.multi().incr("count").exec(), [[null, 3]]);

  redis.defineCommand("unlock", {
    numberOfKeys: 1,
    lua: "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1])",
  });
  await redis.set("lock", "mine", "NX");
  deepEqual(await redis.unlock("lock", "yours"), null);
  await redis.script("FLUSH");
  deepEqual(await redis.unlock("lock", "mine"), 1);

  const popped = other.blpop("jobs", 20);
  await redis.rpush("jobs", "first");
  deepEqual(await popped, ["jobs", "first"]);

  await other.subscribe("news");
  const heard = once(other, "message");
  deepEqual(await redis.publish("news", "high tide"), 1);
  deepEqual(await heard, ["news", "high tide"]);

  await redis.set("finished", "yes");
  await Promise.all([redis.quit(), other.quit()]);
}

main();
