#pragma once

#include <cstdint>
#include <functional>
#include <list>

#include "base/non_copyable.h"

namespace spate::gateway {

// A limit on something that all Services share, such as connections. One Service may use all of it while no other needs
// any. At the limit, the Service that uses the most has to give some up, so a flood on one Service harms only that one.
class SharedLimit : NonCopyable {
 public:
  // One Service's use.
  class Share : NonCopyable {
   public:
    // `shed` must lower the use, by closing a connection.
    Share(SharedLimit& limit, std::function<void()> shed);
    ~Share();

    void add(int64_t change);
    int64_t used() const { return used_; }
    // Makes room for one more unit. Returns false if there is none, and no other Service uses more than this one would.
    bool make_room();

   private:
    friend class SharedLimit;

    SharedLimit& limit_;
    std::function<void()> shed_;
    int64_t used_ = 0;
    std::list<Share*>::iterator place_;
  };

  explicit SharedLimit(int64_t most) : most_(most) {}

  void set_most(int64_t most) { most_ = most; }
  int64_t used() const { return used_; }
  bool is_exceeded() const { return used_ > most_; }
  // Makes the largest users shed until the limit is kept.
  void enforce();

 private:
  Share& largest() const;

  int64_t most_;
  int64_t used_ = 0;
  std::list<Share*> shares_;
};

}  // namespace spate::gateway
