"""An RQ worker runs jobs from the server on the given port."""

import sys

import redis
import rq

r = redis.Redis(host="127.0.0.1", port=int(sys.argv[1]))
queue = rq.Queue(connection=r)

first = queue.enqueue("math.factorial", 5)
dependent = queue.enqueue("operator.add", 2, 3, depends_on=first)
failing = queue.enqueue("math.sqrt", -1, retry=rq.Retry(max=1))
assert dependent.get_status() == "deferred"

assert rq.Worker([queue], connection=r).work(burst=True)

assert (first.result, dependent.result) == (120, 5)
assert queue.failed_job_registry.get_job_ids() == [failing.id]
assert queue.is_empty()

r.set("finished", "yes")
