// The processes that run one program together. All of them make the same calls in the same order, but for
// `ask` and `answer`. One process alone needs no MPI, and each call then only hands back what it is given.
#pragma once

#include "runtime/base/FunctionRef.h"
#include "runtime/base/Message.h"
#include "runtime/mpi/Link.h"

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>

namespace mote::runtime {

class Ranks {
public:
  /// What this rank has sent.
  struct Traffic {
    int64_t bytes = 0, messages = 0, collectives = 0;
  };
  /// Words that are combined over all ranks, by a function that is commutative and associative.
  struct Reduction {
    std::span<uint64_t> words;
    FunctionRef<void(const uint64_t *from, uint64_t *into)> combine;
  };

  static Ranks &alone();
  /// Starts MPI. A process does so once.
  explicit Ranks(const MoteMpiLink &mpi);
  Ranks(const Ranks &) = delete;
  /// Tells the others that this process is at its end, and ends MPI if they are at theirs.
  void leave();

  int rank() const { return own; }
  int size() const { return count; }
  bool isFirst() const { return own == 0; }
  bool isAlone() const { return count == 1; }
  /// How many ranks, with this one, may run on its cores, and how many share its machine.
  int sharingCores() const { return onCores; }
  int sharingMachine() const { return onMachine; }
  /// How many of those come before it.
  int turnOnMachine() const { return turn; }
  Traffic traffic() const { return sent; }

  /// Runs `work` on all ranks. If it throws on any, it throws on all, with the first one's message. Should
  /// that have left a rank waiting for another, the ranks are then broken, and all later calls throw.
  void together(FunctionRef<void()> work);
  /// Likewise, for what only the first rank does.
  void onFirst(FunctionRef<void()> work) {
    together([&] { isFirst() ? work() : void(); });
  }

  template <size_t Count>
  static Reduction summing(std::array<uint64_t, Count> &words) {
    static constexpr auto kAdd = [](const uint64_t *from, uint64_t *into) {
      std::transform(from, from + Count, into, into, std::plus());
    };
    return {words, kAdd};
  }
  void reduce(const Reduction &reduction);
  /// `combine(a, b)` gives a T.
  template <class T, class Combine>
  T reduce(T value, Combine combine) {
    if (isAlone())
      return value;
    std::array<uint64_t, (sizeof(T) + 7) / 8> words{};
    store(words.data(), value);
    reduce({words, [&](const uint64_t *from, uint64_t *into) {
              store<T>(into, combine(load<T>(from), load<T>(into)));
            }});
    return load<T>(words.data());
  }
  int64_t sum(int64_t value) { return reduce(value, std::plus()); }
  template <class T>
  T most(T value) {
    return reduce(value, std::ranges::max);
  }
  bool any(bool holds) { return most(holds); }
  /// Where each rank's items start among those of all, and then their total.
  std::vector<int64_t> startsOf(int64_t items);

  /// Replaces the others' messages with that of one.
  void broadcast(Message &message, int from = 0);
  /// Gives each rank the messages of all, in their order.
  std::vector<Message> gatherAll(Message message);
  /// Likewise, joined.
  template <class T>
  std::vector<T> join(std::vector<T> items) {
    if (isAlone())
      return items;
    Message message;
    message.putAll(std::exchange(items, {}));
    for (Message &each : gatherAll(std::move(message))) {
      const std::span<const T> more = each.takeAll<T>();
      items.insert(items.end(), more.begin(), more.end());
    }
    return items;
  }

  /// Delivers mail to ranks that need not expect it. No rank returns before all have called it.
  Mail exchange(Mail outgoing, const std::optional<Reduction> &reduction = {});
  /// Delivers mail to ranks that do expect it, and so waits only for `senders`.
  Mail swap(Mail outgoing, std::span<const int> senders);

  /// Until the next `exchange` ends, this replies to other ranks' questions, whenever this rank waits or
  /// calls `answer`.
  void replyWith(std::function<Message(Message &)> reply) { replier = std::move(reply); }
  /// Any thread may call these two, between `replyWith` and that `exchange`.
  Message ask(int other, Message question);
  void answer();

private:
  struct Transfer {
    MoteMpiRequest request;
    Message message;
    int from = -1;
  };
  struct Verdict;

  Ranks() = default;
  void findNeighbours();
  void beginOperation(bool isCollective);
  /// Throws if a rank has failed before the operation with this number.
  void waitUntil(FunctionRef<bool()> isReady, std::optional<int64_t> operation);
  void waitFor(MoteMpiRequest request);
  void send(int to, int tag, Message message, bool waitsForReceiver = false);
  bool hasSentAll();
  /// Starts to receive a message, if one has come. `from` may be -1.
  bool receive(int from, int tag);
  /// Moves the messages that have arrived in full, and says whether that is all of them.
  bool collect(Mail &incoming);
  std::optional<Message> receiveNow(int &from, int tag);
  MoteMpiRequest startReduction(int channel, const Reduction &reduction);
  void answerQuestions();

  // RankFailures.cpp
  void watchForFailures(int64_t operation);
  Verdict agree(bool hasFailed, bool isLeaving);
  [[noreturn]] void shareFailure(const Verdict &verdict, const std::exception_ptr &failure);

  const MoteMpiLink *mpi = nullptr;
  int own = 0, count = 1, onCores = 1, onMachine = 1, turn = 0;
  bool isCrowded = false;
  Traffic sent;
  int64_t operations = 0, exchanges = 0, agreements = 0;
  /// What MPI works on stays here, where it outlives a failure.
  std::vector<Transfer> sending, receiving;
  std::array<std::vector<uint64_t>, 2> buffers;
  std::vector<int> gatherCounts, gatherStarts;

  std::mutex mutex;
  std::function<Message(Message &)> replier;

  /// After how many operations some rank has failed.
  std::optional<int64_t> failedAfter;
  bool isInterrupted = false, isBroken = false, hasLostOne = false;
};

} // namespace mote::runtime
