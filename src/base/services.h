#pragma once

#include <memory>
#include <typeindex>
#include <vector>

#include "base/loop.h"

namespace spate {

// The parts that many objects share, such as connection pools, found by type. A part that nobody asks for is never
// constructed. It must outlive their users.
class Services {
 public:
  explicit Services(Loop& loop) : loop_(loop) {}
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  // Newest first: a part may use those that it asked for in its constructor.
  ~Services() {
    while (!parts_.empty()) parts_.pop_back();
  }

  Loop& loop() const { return loop_; }

  // Lends a part that is made elsewhere, and that outlives this object.
  template <class T>
  void provide(T& part) {
    parts_.push_back({typeid(T), std::shared_ptr<void>(std::shared_ptr<void>(), &part)});
  }

  template <class T>
  T* find() const {
    for (const auto& part : parts_) {
      if (part.type == typeid(T)) return static_cast<T*>(part.object.get());
    }
    return nullptr;
  }

  // Constructs a `T(Services&)` on first use. A type without that constructor must have been provided.
  template <class T>
  T& get() {
    if constexpr (std::is_constructible_v<T, Services&>) {
      if (find<T>() == nullptr) parts_.push_back({typeid(T), std::make_shared<T>(*this)});
    }
    T* part = find<T>();
    if (part == nullptr) std::terminate();
    return *part;
  }

 private:
  struct Part {
    std::type_index type;
    std::shared_ptr<void> object;
  };

  Loop& loop_;
  std::vector<Part> parts_;
};

// Shares one `T` for each key among those who hold it. It ends with its last holder.
template <class T>
class SharedByKey {
 public:
  template <class... Args>
  std::shared_ptr<T> get(const std::string& key, Args&&... args) {
    if (auto known = shared_[key].lock()) return known;
    auto made = std::make_shared<T>(std::forward<Args>(args)...);
    shared_[key] = made;
    if (shared_.size() >= sweep_at_) {
      std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * shared_.size() + 8;
    }
    return made;
  }

 private:
  std::map<std::string, std::weak_ptr<T>> shared_;
  size_t sweep_at_ = 8;
};

}  // namespace spate
