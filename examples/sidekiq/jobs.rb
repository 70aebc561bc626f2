# A Sidekiq job that sleeps. `ruby jobs.rb SECONDS...` enqueues one for each number.
# Sidekiq finds Redis through REDIS_URL, or else on port 6379.
require "sidekiq"

$stdout.sync = true
# Debian's Sidekiq is older than its Redis client, which would warn of that at every call.
Redis.silence_deprecations = true if defined?(Redis.silence_deprecations)

class Nap
  include Sidekiq::Job

  # @param seconds [Integer]
  # @return [void]
  def perform(seconds)
    puts "started a nap of #{seconds} s"
    sleep seconds
    puts "finished a nap of #{seconds} s"
  end
end

if $PROGRAM_NAME == __FILE__
  ARGV.each { |seconds| Nap.perform_async(Integer(seconds)) }
end
