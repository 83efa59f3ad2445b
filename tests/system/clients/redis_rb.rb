# frozen_string_literal: true

# redis-rb against the server on the given port.

require 'redis'

def connect = Redis.new(host: '127.0.0.1', port: Integer(ARGV.fetch(0)))

def expect(wanted, got)
  raise "wanted #{wanted.inspect}, got #{got.inspect}" unless wanted == got
end

redis = connect
expect 'OK', redis.set('greeting', 'hello', ex: 100)
expect ['hello', nil], redis.mget('greeting', 'absent')
redis.hset('session', 'user', 'ada')
expect({ 'user' => 'ada' }, redis.hgetall('session'))
expect (1..500).to_a, (redis.pipelined { |pipe| 500.times { pipe.incr('count') } })

redis.watch('count')
connect.incr('count')
expect nil, (redis.multi { |queued| queued.set('count', 0) })
expect [502], (redis.multi { |queued| queued.incr('count') })

unlock = redis.script(:load, "return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1])")
expect [true, false], (%w[mine yours].map { |token| redis.set('lock', token, nx: true, px: 100_000) })
expect [nil, 1], (%w[yours mine].map { |token| redis.evalsha(unlock, ['lock'], [token]) })

popper = Thread.new { connect.blpop('jobs', timeout: 20) }
sleep 0.05
redis.rpush('jobs', 'first')
expect %w[jobs first], popper.value

subscriber = connect
subscriber.subscribe_with_timeout(20, 'news') do |on|
  on.subscribe { expect 1, redis.publish('news', 'high tide') }
  on.message do |_channel, message|
    expect 'high tide', message
    subscriber.unsubscribe
  end
end

redis.set('finished', 'yes')
