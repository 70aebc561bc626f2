#pragma once

#include "local/pods/container.h"
#include "local/process/ports.h"

namespace spate {

// One replica of a local workload, the counterpart of a pod. A rollout updates it in place, and replaces only the
// containers that the new template changes.
class Replica {
 public:
  // Nothing runs until `start_missing` is called.
  Replica(ContainerContext& context, LoopbackPorts& ports, int number, std::shared_ptr<const PodPlan> plan);

  // Records which containers differ from `plan`. They keep running until `begin_update`.
  void set_plan(std::shared_ptr<const PodPlan> plan);
  void begin_update();
  void leave() { leaving_ = true; }
  // Undoes `leave`. The replica starts again once its containers have stopped.
  void stay();
  // Returns true while the containers that are to stop have open connections, but for no longer than `limit`.
  bool drain(Duration limit);
  // Stops the containers that an update replaces, or all of them if the replica is leaving, and forgets those that have
  // ended. Call it again after each change.
  void stop_unwanted(Duration grace);
  // Finishes the update by starting the new containers, unless an old container is still stopping. Returns true if the
  // update finished.
  bool start_missing();
  // Called when the rollout is over, so that later crashes no longer count against the template.
  void end_trial();

  int number() const { return number_; }
  std::string name() const;
  uint16_t scraped_port() const;
  // Where it takes new connections for a served port. Empty if the container is not listening, or is to stop.
  std::optional<Container::Listening> listening_on(uint16_t number) const;
  bool has_connections() const;
  WallTime launched_at() const { return launched_at_; }
  // The process group of each container that has one, by the container's name.
  std::map<std::string, pid_t> groups() const;

  bool leaving() const { return leaving_; }
  bool gone() const { return leaving_ && slots_.empty(); }
  bool draining() const { return draining_since_ != kNever; }
  bool ready() const;
  bool has_process() const;
  // True if the replica differs from the plan and its update has not begun.
  bool outdated() const;
  // True if a container of an earlier template is still running or stopping.
  bool has_old_container() const;

  // True if any container is on trial, which means that a rollout started it in place of a container that worked. Only
  // such containers show whether the new template is worse than the old.
  bool on_trial() const;
  // When every container on trial will have run for `min_ready`. It is kNever while one is down or yet to start.
  Time available_at() const;
  // The most crashes in a row of a container on trial.
  int crashes_on_trial() const;

 private:
  struct Slot {
    std::unique_ptr<Container> container;
    bool wanted = true;  // The plan has this container.
    bool on_trial = false;
  };

  bool is_to_stop(const Slot& slot) const { return leaving_ || (updating_ && !slot.wanted); }
  Container::Assignment assign(const ContainerPlan& container);

  ContainerContext& context_;
  LoopbackPorts& ports_;
  int number_;
  std::map<uint16_t, std::shared_ptr<const uint16_t>> own_ports_;  // By their numbers in the manifest.
  WallTime launched_at_;
  std::shared_ptr<const PodPlan> plan_;
  std::vector<const ContainerPlan*> missing_;  // The plan's containers that have no slot yet.
  std::map<std::string, bool> worked_;  // Whether each container, by name, was working when the last update began.
  bool updating_ = true;
  bool leaving_ = false;
  Time draining_since_ = kNever;
  std::vector<Slot> slots_;
};

}  // namespace spate
