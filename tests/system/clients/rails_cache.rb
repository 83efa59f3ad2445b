# frozen_string_literal: true

# Rails's cache on the given port. Prints the loads of a cold key and of absent ids; with `marker`
# in place of the port, prints this version's cached nil.

require 'logger'
require 'active_support'
require 'active_support/cache'
require 'redis'

if ARGV.fetch(0) == 'marker'
  print Marshal.dump(ActiveSupport::Cache::Entry.new(nil)).unpack1('H*')
  exit
end

def connect = ActiveSupport::Cache::RedisCacheStore.new(url: "redis://127.0.0.1:#{ARGV.fetch(0)}/0")

loads = Queue.new
readers = Array.new(16) { connect }.map do |cache|
  Thread.new do
    cache.fetch('p:1', expires_in: 60) do
      loads << 1
      sleep 0.05
      'body'
    end
  end
end
raise 'a reader got another value' unless readers.map(&:value).uniq == ['body']

cache = connect
absent_loads = (1000...1200).count { |id| cache.fetch("p:#{id}") { 'loaded' } }
puts "#{loads.size} #{absent_loads}"
