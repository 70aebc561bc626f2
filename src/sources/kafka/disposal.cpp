#include "sources/kafka/disposal.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace spate::kafka {

struct Disposal::Census {
  void add(int change) {
    const std::lock_guard lock(mutex);
    handles += change;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  int handles = 0;
};

Disposal::Disposal() : census_(std::make_shared<Census>()) {}

Disposal::~Disposal() {
  std::unique_lock lock(census_->mutex);
  census_->changed.wait_for(lock, kCallTimeout + 2s, [this] { return census_->handles == 0; });
}

std::shared_ptr<Handle> Disposal::make_handle() {
  census_->add(1);
  return {new Handle, [census = census_](const Handle* handle) {
            std::thread([census, handle] {
              delete handle;
              census->add(-1);
            }).detach();
          }};
}

}  // namespace spate::kafka
