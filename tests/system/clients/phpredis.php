<?php

// phpredis against the server on the given port.

declare(strict_types=1);

function connect(): Redis
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) $_SERVER['argv'][1]);
    return $redis;
}

function expect(mixed $wanted, mixed $got): void
{
    if ($wanted !== $got) {
        throw new RuntimeException('wanted ' . json_encode($wanted) . ', got ' . json_encode($got));
    }
}

// A subscriber never returns, so it is a second process, which queues what it hears.
if ($argc > 2) {
    connect()->subscribe(['news'], fn (Redis $_, string $channel, string $text) => connect()->rPush('heard', $text));
    exit;
}

$redis = connect();
expect(true, $redis->setex('greeting', 100, 'hello'));
expect(['hello', false], $redis->mget(['greeting', 'absent']));
$redis->hMSet('session', ['user' => 'ada']);
expect(['user' => 'ada'], $redis->hGetAll('session'));
expect([1, 2, '2'], $redis->pipeline()->incr('count')->incr('count')->get('count')->exec());

$redis->watch('count');
connect()->incr('count');
expect(false, $redis->multi()->set('count', '0')->exec());
expect([4], $redis->multi()->incr('count')->exec());

$unlock = $redis->script('load', "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1])");
expect(true, $redis->set('lock', 'mine', ['nx', 'px' => 100_000]));
expect(false, $redis->evalSha($unlock, ['lock', 'yours'], 1));
expect(1, $redis->evalSha($unlock, ['lock', 'mine'], 1));

ini_set('session.save_handler', 'redis');
ini_set('session.save_path', "tcp://127.0.0.1:$argv[1]");
session_start();
$_SESSION['user'] = 'ada';
session_write_close();
expect('user|s:3:"ada";', $redis->get('PHPREDIS_SESSION:' . session_id()));

$subscriber = proc_open([PHP_BINARY, __FILE__, $argv[1], 'subscribe'], [], $pipes);
for ($try = 0; $try < 2000 && $redis->publish('news', 'high tide') === 0; $try++) {
    usleep(10_000);
}
$heard = $redis->blPop(['heard'], 20);
proc_terminate($subscriber);
expect(['heard', 'high tide'], $heard);

$redis->set('finished', 'yes');
