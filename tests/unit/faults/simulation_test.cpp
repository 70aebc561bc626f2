#include <gtest/gtest.h>

#include <list>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "faults/process.h"

namespace spate::faults {
namespace {

constexpr int kSteps = 70;
constexpr Duration kLongestSettling = 20min;
constexpr Duration kQuietFor = 70s;

// Loads, edits and faults by chance; then calm, in which all must come right and fall quiet.
class Simulation {
 public:
  explicit Simulation(uint64_t seed) : dice_(seed) {
    log::configure({.clock = [this] { return world_.wall(); },
                    .sink = [this](std::string_view line) { story.emplace_back(line); }});
    cluster_.install();
    for (auto& process : processes_) start(process);
  }
  ~Simulation() { log::configure({}); }

  // The rule that was broken, or nothing.
  std::string run() {
    for (int step = 0; step < kSteps && referee_.broken().empty(); ++step) {
      App& app = dice_.pick(cluster_.apps);
      dice_.one_in(3) ? disturb(app, dice_.pick(processes_)) : use(app);
      // Short gaps let faults meet the requests that the last step caused.
      static constexpr std::array<Duration, 4> kGaps{30ms, 500ms, 5s, 25s};
      clocks_.advance(dice_.span(0s, dice_.pick(kGaps)));
    }
    const std::string unsettled = referee_.broken().empty() ? settle() : "";
    return referee_.broken().empty() ? unsettled : referee_.broken().front();
  }

  std::vector<std::string> story;

 private:
  template <class... Args>
  void tell(fmt::format_string<Args...> format, Args&&... args) {
    log::info("* " + fmt::format(format, std::forward<Args>(args)...));
  }

  void start(std::optional<Process>& process) {
    const int id = static_cast<int>(links_.size()) + 1;
    Link& link = links_.emplace_back(world_, dice_, cluster_.server, id,
                                     [this, id](JsonView object) { referee_.shown(id, object); });
    if (process) link.flaky_until = process->link.flaky_until;
    process.emplace(id, processes_.size() > 1, clocks_, link, dice_, cluster_, referee_);
    tell("process {} starts", id);
  }

  void use(App& app) {
    const int action = app.runs_jobs ? dice_.count(4, 30) : dice_.count(1, 30);
    if (action == 5 || (braked_ && action < 15)) {
      set_brake(!braked_);
    } else if (action == 1 || app.paused) {
      app.paused = !app.paused;
      tell("{} is {}", app.name, app.paused ? "paused" : "resumed");
      cluster_.apply(app);
    } else if (action == 2) {
      app.max = dice_.count(6, 24);
      tell("{} gets a maximum of {}", app.name, app.max);
      cluster_.apply(app);
    } else if (action == 3) {
      scale_by_hand(app);
    } else if (action == 4) {
      tell("{} gets a new password", app.name);
      cluster_.rotate_password(app);
    } else {
      fill(app);
    }
  }

  void scale_by_hand(const App& app) {
    const int count = dice_.count(0, 30);
    tell("a person scales {} to {}", app.name, count);
    cluster_.server.patch("deployments", app.name, Json::object({{"spec", Json::object({{"replicas", count}})}}));
  }

  void set_brake(bool on) {
    braked_ = on;
    tell("the brake is {}", on ? "on" : "off");
    cluster_.server.patch("configmaps", kBrake,
                          Json::object({{"data", Json::object({{"frozen", on ? "true" : "false"}})}}));
  }

  void fill(App& app) {
    const int length = dice_.one_in(3) ? 0 : dice_.count(1, app.runs_jobs ? 10 : dice_.one_in(2) ? 25 : 130);
    tell("{} has {} items", app.name, length);
    cluster_.fill(app, length);
  }

  void disturb(App& app, std::optional<Process>& process) {
    static constexpr std::array kWatched{"deployments", "deployments", "deployments", "scaledobjects", "jobs",
                                         "pods",        "secrets",     "leases",      "configmaps"};
    const Duration length = dice_.span(100ms, dice_.one_in(3) ? 90s : 15s);
    const Time until = world_.now() + length;
    const auto tell_fault = [&](std::string_view fault) {
      tell("process {}: {} for {}", process->id, fault, describe(length));
      calm_at_ = std::max(calm_at_, until);
      return until;
    };
    Link& link = process->link;
    switch (dice_.count(-1, 11)) {
      case -1:
        tell("process {} is asked to stop", process->id);
        while (!process->stop()) clocks_.advance(50ms);
        return start(process);
      case 0: tell("process {} is killed", process->id); return start(process);
      case 1: link.down_until = tell_fault("the API server is down"); return link.drop_watches();
      case 2: link.dark_until = tell_fault("cut off"); return;
      case 3: process->machine.frozen_until = tell_fault("frozen"); return;
      case 4: {
        const std::string plural = dice_.pick(kWatched);
        link.stale_until[plural] = tell_fault("its watch of " + plural + " is stale");
        // What chance alone would seldom bring: a change that it misses, and then a reason to act.
        if (plural != "deployments" || app.runs_jobs) return;
        scale_by_hand(app);
        return fill(app);
      }
      case 5:
        if (dice_.one_in(2)) cluster_.server.compact();
        tell("process {}: its watches are dropped", process->id);
        return link.drop_watches();
      case 6:
        process->machine.skew = dice_.span(-2h, 2h);
        return tell("process {}: its clock jumps to {} s off", process->id, process->machine.skew / 1s);
      case 7:
      case 8: return break_queue(app, length);
      default: link.flaky_until = tell_fault("requests go astray");
    }
  }

  void break_queue(App& app, Duration length) {
    static constexpr std::array kFaults{"refuses", "hangs", "gives NaN", "loses its pushes"};
    const int fault = dice_.count(0, 3);
    app.queue.fault = static_cast<Queue::Fault>(fault);
    app.queue.faulty_until = world_.now() + length;
    calm_at_ = std::max(calm_at_, app.queue.faulty_until);
    tell("the queue of {} {} for {}", app.name, kFaults.at(fault), describe(length));
    if (dice_.one_in(2)) app.queue.followers.notify_all();
  }

  std::string settle() {
    set_brake(false);
    for (App& app : cluster_.apps) {
      if (std::exchange(app.paused, false)) cluster_.apply(app);
      fill(app);
    }
    clocks_.advance(std::max(calm_at_ - world_.now(), Duration()));
    tell("the faults have ended");
    for (const Time limit = world_.now() + kLongestSettling; referee_.broken().empty(); clocks_.advance(10s)) {
      const std::string unsettled = referee_.unsettled();
      if (unsettled.empty() && world_.now() >= referee_.last_write() + kQuietFor) break;
      if (world_.now() > limit) return "long after the faults, " + (unsettled.empty() ? "it still writes" : unsettled);
    }
    return {};
  }

  Dice dice_;
  Clocks clocks_;
  Clocks::Machine world_{clocks_};
  Cluster cluster_{world_, dice_, [this](const std::string& plural, const Change& change, const Call* call) {
                     referee_.changed(plural, change, call);
                   }};
  Referee referee_{world_, cluster_};
  std::list<Link> links_;
  // One runs alone, or two elect a leader.
  std::vector<std::optional<Process>> processes_{dice_.one_in(3) ? 1U : 2U};
  bool braked_ = false;
  Time calm_at_;
};

// SEEDS is one seed, whose whole story is then printed, or a range such as 1-500.
TEST(Faults, NoWriteBreaksARuleAndAllComesRight) {
  constexpr size_t kLinesShown = 25;
  const std::string given = environment_variable("SEEDS");
  const auto range = split(given.empty() ? "1-12" : given, '-');
  ASSERT_TRUE(!range.empty() && parse_integer(range.front()) && parse_integer(range.back()))
      << "SEEDS must be a number, or a range such as 1-500";
  for (int64_t seed = *parse_integer(range.front()); seed <= *parse_integer(range.back()); ++seed) {
    // For a crash, which ends the run before anything else can tell.
    fmt::print("{}", given.empty() ? "" : fmt::format("seed {}\n", seed));
    std::fflush(stdout);
    Simulation simulation(seed);
    const std::string broken = simulation.run();
    auto& story = simulation.story;
    if (range.size() == 1) fmt::print("{}", join(story, ""));
    story.erase(story.begin(), story.end() - static_cast<ptrdiff_t>(std::min(story.size(), kLinesShown)));
    EXPECT_TRUE(broken.empty()) << join(story, "") << "Seed " << seed << ": " << broken
                                << "\nTo replay it: make faults SEEDS=" << seed;
  }
}

TEST(Faults, ASeedTellsTheSameStoryEachTime) {
  const auto story = [] {
    Simulation simulation(7);
    simulation.run();
    return simulation.story;
  };
  const auto first = story();
  EXPECT_GT(first.size(), kSteps);
  EXPECT_EQ(first, story());
}

}  // namespace
}  // namespace spate::faults
