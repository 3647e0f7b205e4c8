// The members of Ranks that make one rank's failure that of all.
//
// Most errors come from the program, and so arise on all ranks at one place. They then meet in an agreement,
// as they do after a success, and can go on. A rank that waits there in vain tells the others how far it has
// come, and any that waits for it beyond that gives up.
#include "runtime/base/RankTags.h"

#include "runtime/base/RunError.h"
#include "runtime/base/Stopwatch.h"

#include <fmt/format.h>

namespace mote::runtime {

struct Ranks::Verdict {
  static Verdict join(const Verdict &a, const Verdict &b) {
    return {std::min(a.first, b.first),
            std::min(a.leastOperations, b.leastOperations),
            std::max(a.mostOperations, b.mostOperations),
            a.anyIsInterrupted || b.anyIsInterrupted,
            a.anyLeaves || b.anyLeaves,
            a.anyStays || b.anyStays};
  }
  bool hasFailure() const { return first[0] != kNever; }

  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  /// The operations before the earliest failure, and its rank.
  std::array<int64_t, 2> first;
  int64_t leastOperations, mostOperations;
  bool anyIsInterrupted, anyLeaves, anyStays;
};

void Ranks::watchForFailures(int64_t operation) {
  for (int from = -1; std::optional<Message> note = receiveNow(from, kFailureTag); from = -1)
    if (note->take<int64_t>() == agreements)
      failedAfter = std::min(note->take<int64_t>(), failedAfter.value_or(Verdict::kNever));
  if (failedAfter && operation > *failedAfter) {
    isInterrupted = true;
    runningReductions[kWorkChannel] = nullptr;
    throw RunError("another rank has failed", {});
  }
}

Ranks::Verdict Ranks::agree(bool hasFailed, bool isLeaving) {
  constexpr double kPatientSeconds = 0.5;
  runningReductions[kWorkChannel] = nullptr;
  replier = {};
  const bool isCause = (hasFailed || isLeaving) && !isInterrupted;
  const bool isUnfinished = isInterrupted || !receiving.empty();
  std::array<uint64_t, sizeof(Verdict) / sizeof(uint64_t)> words{};
  store(words.data(), Verdict{{isCause ? operations : Verdict::kNever, own},
                              operations,
                              operations,
                              isUnfinished,
                              isLeaving,
                              !isLeaving});
  const auto join = [](const uint64_t *from, uint64_t *into) {
    store(into, Verdict::join(load<Verdict>(from), load<Verdict>(into)));
  };
  const Reduction reduction{words, join};
  ++sent.collectives;
  MoteMpiRequest request = startReduction(kFailureChannel, reduction);
  const Stopwatch stopwatch;
  bool mustTell = isCause;
  waitUntil(
      [&] {
        if (mustTell && stopwatch.seconds() > kPatientSeconds) {
          mustTell = false;
          for (int other = 0; other < count; ++other) {
            Message note;
            note.put(agreements);
            note.put(operations);
            other == own ? void() : send(other, kFailureTag, std::move(note));
          }
        }
        return mpi->isDone(&request) != 0;
      },
      std::nullopt);
  ++agreements;
  failedAfter.reset();
  const auto verdict = load<Verdict>(buffers[kFailureChannel].data());
  isBroken |= verdict.anyIsInterrupted || verdict.leastOperations != verdict.mostOperations ||
              (verdict.anyLeaves && verdict.anyStays);
  hasLostOne |= verdict.anyLeaves;
  return verdict;
}

static Message describe(const std::exception_ptr &failure) {
  Message message;
  try {
    std::rethrow_exception(failure);
  } catch (const RunError &error) {
    message.putAll(std::string_view(error.what()));
    for (const abi::Place &place : error.trace) {
      message.putAll(place.file);
      message.put(std::array{place.line, place.column});
    }
  } catch (const std::bad_alloc &) {
    message.putAll(std::string_view("out of memory"));
  } catch (const std::exception &error) {
    message.putAll(std::string_view(error.what()));
  } catch (...) {
    message.putAll(std::string_view("the host has interrupted the call"));
  }
  return message;
}

void Ranks::shareFailure(const Verdict &verdict, const std::exception_ptr &failure) {
  const auto cause = int(verdict.first[1]);
  if (verdict.anyLeaves)
    throw RunError("a rank has ended while the others go on; all must make the same calls", {});
  Message message = cause == own ? describe(failure) : Message();
  const auto share = [&](std::span<uint64_t> words) {
    MoteMpiRequest request = mpi->broadcast(kFailureChannel, cause, words.data(), int(words.size()));
    waitUntil([&] { return mpi->isDone(&request) != 0; }, std::nullopt);
  };
  uint64_t bytes = message.words().size_bytes();
  share({&bytes, 1});
  message.extend(bytes - message.words().size_bytes());
  share(message.words());

  // A rank's own exception has the type that its host expects.
  if (failure && !isInterrupted && std::ranges::equal(describe(failure).words(), message.words()))
    std::rethrow_exception(failure);
  const std::string_view text = message.takeText();
  RunError error(cause == 0 ? std::string(text) : fmt::format("{} (on rank {})", text, cause), {});
  while (message.hasMore()) {
    const std::string file(message.takeText());
    const auto [line, column] = message.take<std::array<int, 2>>();
    error.trace.push_back({file, line, column});
  }
  throw std::move(error);
}

void Ranks::together(FunctionRef<void()> work) {
  if (isAlone())
    return work();
  beginOperation(/*isCollective=*/false);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    // The agreement that has broken the ranks was the last.
    if (isBroken)
      throw;
    failure = std::current_exception();
  }
  if (isBroken)
    return;
  const Verdict verdict = agree(failure != nullptr, /*isLeaving=*/false);
  if (verdict.hasFailure())
    shareFailure(verdict, failure);
  if (isBroken)
    throw RunError("the ranks are out of step; all must make the same calls", {});
}

void Ranks::leave() {
  if (isAlone() || hasLostOne || mpi->hasEnded())
    return;
  // No rank goes, and so has the launcher end the others, before the first has had its say.
  if (agree(/*hasFailed=*/false, /*isLeaving=*/true).anyStays && isFirst())
    std::fputs("mote: error: the first rank has ended while others go on; all must make the same calls\n",
               stderr);
  if (!isBroken)
    mpi->end();
}

} // namespace mote::runtime
