// Brings a state back into the life that it came from, many times faster than a checkpoint makes a new one.
#pragma once

#include "runtime/core/Life.h"

namespace mote::runtime {

class Bookmark {
public:
  explicit Bookmark(const std::shared_ptr<Life> &life);

  bool isIn(const std::shared_ptr<Life> &life) const { return life && origin.lock() == life; }
  void bringBack() const;

private:
  std::weak_ptr<Life> origin;
  abi::Parts parts;
  Tape tape;
};

} // namespace mote::runtime
