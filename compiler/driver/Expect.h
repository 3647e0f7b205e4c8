// Turns LLVM's errors into exceptions, for failures that are no fault of the program being compiled.
#pragma once

#include "llvm/Support/Error.h"

#include <stdexcept>

namespace mote {

inline void expect(llvm::Error error, const std::string &failure) {
  if (error)
    throw std::runtime_error(failure + ": " + llvm::toString(std::move(error)));
}

template <typename T>
T expect(llvm::Expected<T> value, const std::string &failure) {
  expect(value.takeError(), failure);
  return std::forward<T>(*value);
}

} // namespace mote
