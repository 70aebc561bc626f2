#pragma once

#include "base/result.h"

namespace spate::db {

// Follows a server's messages. The library would inflate a compressed one past the size limit, though it asks for none.
class MongoFraming {
 public:
  // Fails at a header that is compressed or malformed.
  Result<> admit(std::string_view bytes);

 private:
  uint32_t field(size_t offset) const;

  std::string header_;
  size_t body_left_ = 0;
};

}  // namespace spate::db
