"""redis-py's cluster client against the cluster of the node on the given port."""

import sys

from redis.cluster import RedisCluster

cluster = RedisCluster("127.0.0.1", int(sys.argv[1]), decode_responses=True)
assert len(cluster.get_primaries()) == 3

values = {f"py:{number}": str(number) for number in range(100)}
cluster.mset_nonatomic(values)
assert cluster.mget_nonatomic(list(values)) == list(values.values())
assert len(list(cluster.scan_iter("py:*"))) == 100
assert cluster.pipeline().incr("py:1").incr("py:2").execute() == [2, 3]
assert cluster.eval("return redis.call('get', KEYS[1])", 1, "py:7") == "7"
assert cluster.delete(*values) == 100

subscriber = cluster.pubsub()
subscriber.subscribe("news")
assert subscriber.get_message(timeout=20)["type"] == "subscribe"
for node in cluster.get_primaries():
    cluster.execute_command("PUBLISH", "news", node.name, target_nodes=node)
    assert subscriber.get_message(timeout=20)["data"] == node.name

cluster.set("finished", "yes")
