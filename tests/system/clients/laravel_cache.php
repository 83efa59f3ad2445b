<?php

// Laravel's cache on the given port, as one request of many. Prints whether it had to load.

declare(strict_types=1);

require 'Illuminate/Cache/autoload.php';
require 'Illuminate/Redis/autoload.php';

$server = ['host' => '127.0.0.1', 'port' => (int) $_SERVER['argv'][1], 'database' => 1];
$redis = new Illuminate\Redis\RedisManager(null, 'phpredis', ['default' => $server]);
$cache = new Illuminate\Cache\Repository(new Illuminate\Cache\RedisStore($redis, 'laravel_cache'));

$loads = 0;
$body = $cache->remember('p:1', 60, function () use (&$loads): string {
    $loads++;
    usleep(200_000);
    return 'body';
});
$cache->putMany(['p:2' => 'two', 'p:3' => 'three'], 60);
if ($body !== 'body' || !$cache->has('p:1') || $cache->get('p:3') !== 'three') {
    exit(1);
}
echo $loads;
