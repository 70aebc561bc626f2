# A Sidekiq app. Run by itself, it takes the test's orders, which `support/frameworks.py` describes.
require "json"
require "sidekiq"

APP = JSON.parse(ENV.fetch("APP"), symbolize_names: true)

def note(event, job = "-")
  File.write(APP[:journal], "#{event} #{job} #{ENV.fetch("POD")} #{Process.pid} #{Time.now.to_f}\n", mode: "a")
end

class Job
  include Sidekiq::Worker

  sidekiq_retry_in { |_count, error| error.message.to_i }

  def perform(name, seconds, retry_in)
    if retry_in > 0 && !File.read(APP[:journal]).include?("failed #{name} ")
      note("failed", name)
      raise retry_in.to_s
    end
    note("started", name)
    deadline = Time.now.to_f + (seconds || Float::INFINITY)
    sleep 0.05 until Time.now.to_f >= deadline || File.exist?("#{APP[:journal]}.#{name}")
    note("finished", name)
  end
end

# Debian's Sidekiq is older than its Redis client, which warns of that at every call.
Redis.silence_deprecations = true
Sidekiq.redis = {url: APP[:url], **APP[:settings]}
# By default a new process first looks for scheduled jobs after 10 to 15 s.
Sidekiq.options[:poll_interval_average] = 1
Sidekiq.on(:startup) { note("ready") }

if $PROGRAM_NAME == __FILE__
  $stdout.sync = true
  $stdin.each_line do |line|
    _action, job = JSON.parse(line, symbolize_names: true)
    Job.set(queue: job[:queue]).perform_in(job[:delay], job[:name], job[:seconds], job[:retry_in])
    puts "done"
  end
end
