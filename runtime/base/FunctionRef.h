#pragma once

namespace mote::runtime {

template <class Signature>
class FunctionRef;

/// Refers to a callable that outlives it. Unlike std::function it never allocates.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
  template <class Callable>
  FunctionRef(const Callable &target)
      : callable(&target), invoke([](const void *erased, Arguments... arguments) -> Result {
          return (*static_cast<const Callable *>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return invoke(callable, arguments...); }

private:
  const void *callable;
  Result (*invoke)(const void *, Arguments...);
};

} // namespace mote::runtime
