"""redis-py against the server on the given port."""

import sys
import threading

import redis

r = redis.Redis(host="127.0.0.1", port=int(sys.argv[1]))

assert r.set("greeting", "héllo", ex=100)
assert r.get("greeting") == "héllo".encode()
assert 0 < r.ttl("greeting") <= 100
r.hset("session", mapping={"user": "ada", "visits": 1})
assert r.hgetall("session") == {b"user": b"ada", b"visits": b"1"}
assert r.info()["redis_mode"] == "standalone"

pipe = r.pipeline(transaction=False)
for _ in range(500):
    pipe.incr("count")
assert pipe.execute() == list(range(1, 501))

with r.pipeline() as pipe:
    pipe.watch("count")
    r.incr("count")
    pipe.multi()
    pipe.set("count", 0)
    try:
        pipe.execute()
        sys.exit("a broken watch let the transaction run")
    except redis.WatchError:
        assert r.pipeline().incr("count").get("count").execute() == [502, b"502"]

assert r.register_script("return redis.call('decrby', KEYS[1], ARGV[1])")(["count"], [2]) == 500
with r.lock("lock", timeout=100) as lock:
    assert not r.lock("lock").acquire(blocking=False)
    assert lock.extend(100)
assert not r.exists("lock")

threading.Timer(0.05, r.rpush, ["jobs", "first"]).start()
assert r.blpop("jobs", 20) == (b"jobs", b"first")

news = r.pubsub()
news.psubscribe("news.*")
assert news.get_message(timeout=20)["type"] == "psubscribe"
assert r.publish("news.tide", "high") == 1
assert news.get_message(timeout=20)["data"] == b"high"

if "bf.add" in r.command():
    assert r.bf().create("seen", 0.01, 1000)
    assert r.bf().madd("seen", "a", "a") == [1, 0]
    assert r.bf().info("seen").insertedNum == 1
    assert r.cf().add("held", "a")
    assert r.cf().info("held").insertedNum == 1

r.set("finished", "yes")
