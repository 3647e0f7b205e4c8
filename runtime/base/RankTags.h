// What the files behind Ranks.h share.
#pragma once

#include "runtime/base/Ranks.h"

namespace mote::runtime {

/// A rank may be one exchange ahead of another, so those and their questions take turns between two tags.
enum RankTag : uint8_t { kExchangeTag = 0, kQuestionTag = 2, kAnswerTag = 4, kSwapTag, kFailureTag };

/// Work goes over one channel. The other stays in step even when that has failed.
enum RankChannel : uint8_t { kWorkChannel, kFailureChannel };

/// For each channel, the reduction that is under way.
extern std::array<const Ranks::Reduction *, 2> runningReductions;

} // namespace mote::runtime
