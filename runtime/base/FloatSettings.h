// A host may flush denormals, round another way or trap on a NaN, even one in a lane that is masked off.
#pragma once

#include <cfenv>

namespace mote::runtime {

/// Gives this thread the default settings while it lives.
class DefaultFloatSettings {
public:
  DefaultFloatSettings() {
    std::fegetenv(&hosts);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatSettings(const DefaultFloatSettings &) = delete;
  ~DefaultFloatSettings() { std::fesetenv(&hosts); }

private:
  std::fenv_t hosts{};
};

} // namespace mote::runtime
