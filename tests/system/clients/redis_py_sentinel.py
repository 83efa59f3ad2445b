"""redis-py's Sentinel client, on the sentinels' ports. The primary dies once `stage` is ready."""

import sys
import time

import redis

sentinel = redis.Sentinel([("127.0.0.1", int(port)) for port in sys.argv[1:]],
                          min_other_sentinels=2)
first = sentinel.discover_master("main")
primary = sentinel.master_for("main")
primary.set("greeting", "hello")
while sentinel.slave_for("main").get("greeting") != b"hello":
    time.sleep(0.01)
heirs = sentinel.discover_slaves("main")
assert len(heirs) == 1, heirs

while True:
    try:
        if sentinel.discover_master("main") != first:
            primary.set("stage", "finished")
            break
        primary.set("stage", "ready")
    except redis.ConnectionError:
        pass
    time.sleep(0.01)
assert sentinel.discover_master("main") == heirs[0]
assert primary.get("greeting") == b"hello"
