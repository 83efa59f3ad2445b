// node-redis against the server on the given port.
"use strict";

const { deepEqual, rejects } = require("node:assert/strict");
const { EventEmitter, once } = require("node:events");
const { createClient, WatchError } = require("redis");

const connect = () => createClient({ url: `redis://127.0.0.1:${process.argv[2]}` }).connect();

async function main() {
  const [redis, other] = [await connect(), await connect()];
  deepEqual(await redis.set("greeting", "héllo", { EX: 100 }), "OK");
  deepEqual(await redis.mGet(["greeting", "absent"]), ["héllo", null]);
  await redis.hSet("session", { user: "ada" });
  deepEqual({ ...(await redis.hGetAll("session")) }, { user: "ada" });
  deepEqual(await Promise.all([redis.incr("count"), redis.get("count")]), [1, "1"]);

  await redis.watch("count");
  await other.incr("count");
  await rejects(redis.multi().set("count", "0").exec(), WatchError);
  deepEqual(await redis.multi().incr("count").exec(), [3]);

  await redis.functionLoad(`#!lua name=locks
    redis.register_function('unlock', function(keys, args)
      return redis.call('get', keys[1]) == args[1] and redis.call('del', keys[1])
    end)`);
  await redis.set("lock", "mine", { NX: true });
  deepEqual(await redis.fCall("unlock", { keys: ["lock"], arguments: ["yours"] }), null);
  deepEqual(await redis.fCall("unlock", { keys: ["lock"], arguments: ["mine"] }), 1);

  const popped = other.blPop("jobs", 20);
  await redis.rPush("jobs", "first");
  deepEqual(await popped, { key: "jobs", element: "first" });

  const news = new EventEmitter();
  const heard = once(news, "message");
  await other.subscribe("news", (message) => news.emit("message", message));
  deepEqual(await redis.publish("news", "high tide"), 1);
  deepEqual(await heard, ["high tide"]);

  if ((await redis.commandList()).includes("bf.madd")) {
    deepEqual(await redis.bf.mAdd("seen", ["a", "a"]), [true, false]);
  }

  await redis.set("finished", "yes");
  await Promise.all([redis.close(), other.close()]);
}

main();
