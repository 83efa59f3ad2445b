// keyv on the given port, over its one connection. Prints the loads of a cold key and of absent ids.

const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { createKeyv } = require('@keyv/redis');

async function main() {
  const cache = createKeyv(`redis://127.0.0.1:${process.argv[2]}`);
  await cache.get('connect');
  let loads = 0;
  async function fetch(key) {
    const cached = await cache.get(key);
    if (cached !== undefined) return cached;
    loads += 1;
    await sleep(10);
    await cache.set(key, 'body', 60000);
    return 'body';
  }

  const bodies = await Promise.all(Array.from({ length: 20 }, () => fetch('p:1')));
  assert.deepEqual([...new Set(bodies)], ['body']);
  const coldLoads = loads;
  for (let id = 1000; id < 1200; id += 1) await fetch(`p:${id}`);
  console.log(coldLoads, loads - coldLoads);
  await cache.disconnect();
}

main();
