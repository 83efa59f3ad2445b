"""Django with django-redis on the given port. Prints the loads of a hot key and of absent ids."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.core.cache import cache

location = f"redis://127.0.0.1:{sys.argv[1]}/0"
settings.configure(
    CACHES={"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": location}}
)
hot_loads = []
absent_loads = []


def load():
    hot_loads.append(1)
    time.sleep(0.03)
    return "body"


def read_for_four_ttls(_):
    while time.monotonic() < end:
        assert cache.get_or_set("p:1", load, timeout=1) == "body"
        time.sleep(0.02)


end = time.monotonic() + 4
with ThreadPoolExecutor(32) as pool:
    list(pool.map(read_for_four_ttls, range(32)))
for number in range(1000, 3000):
    assert cache.get_or_set(f"p:{number}", lambda: absent_loads.append(1)) is None
print(len(hot_loads), len(absent_loads))
