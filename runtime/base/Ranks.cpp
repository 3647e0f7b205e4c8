#include "runtime/base/RankTags.h"

#include "runtime/base/RunError.h"
#include "runtime/base/Stopwatch.h"

#include <numeric>
#include <sched.h>
#include <thread>
#include <unistd.h>

namespace mote::runtime {

std::array<const Ranks::Reduction *, 2> runningReductions;

static int wordCount(size_t words) {
  if (!std::in_range<int>(words))
    throw RunError("a message between ranks cannot exceed 16 GiB; use more ranks", {});
  return int(words);
}

Ranks &Ranks::alone() {
  static Ranks one;
  return one;
}

Ranks::Ranks(const MoteMpiLink &link) : mpi(&link) {
  const auto combine = [](int channel, const uint64_t *from, uint64_t *into) {
    if (const Reduction *reduction = runningReductions[channel])
      reduction->combine(from, into);
  };
  if (!mpi->start(combine, &own, &count))
    throw std::runtime_error("Mote needs MPI to be started with MPI_THREAD_SERIALIZED or more");
  findNeighbours();
}

void Ranks::findNeighbours() {
  struct Seat {
    size_t machine, cores;
  };
  std::array<char, HOST_NAME_MAX + 1> machine{};
  gethostname(machine.data(), HOST_NAME_MAX);
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  const std::hash<std::string_view> hash;
  const Seat mine{hash(machine.data()), hash({reinterpret_cast<char *>(mask.data()), sizeof mask})};
  const std::vector<Seat> seats = join(std::vector{mine});
  onMachine = int(std::ranges::count(seats, mine.machine, &Seat::machine));
  turn = int(std::ranges::count(std::span(seats).first(own), mine.machine, &Seat::machine));
  onCores = int(std::ranges::count_if(
      seats, [&](Seat seat) { return seat.machine == mine.machine && seat.cores == mine.cores; }));
  isCrowded = onCores > CPU_COUNT_S(sizeof mask, mask.data());
}

void Ranks::beginOperation(bool isCollective) {
  if (isBroken || isInterrupted)
    throw RunError("the ranks are out of step after an error on one of them", {});
  ++operations;
  sent.collectives += isCollective;
}

void Ranks::waitUntil(FunctionRef<bool()> isReady, std::optional<int64_t> operation) {
  constexpr double kSpinSeconds = 50e-6, kYieldSeconds = 20e-3, kLongestNap = 2e-3;
  for (const Stopwatch stopwatch; !isReady();) {
    answerQuestions();
    if (const double waited = stopwatch.seconds(); waited > kYieldSeconds) {
      if (operation)
        watchForFailures(*operation);
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 256, kLongestNap)));
    } else if (isCrowded || waited > kSpinSeconds) {
      std::this_thread::yield();
    }
  }
}

void Ranks::waitFor(MoteMpiRequest request) {
  waitUntil([&] { return mpi->isDone(&request) != 0; }, operations);
}

void Ranks::send(int to, int tag, Message message, bool waitsForReceiver) {
  const std::span<const uint64_t> words = message.words();
  const int length = wordCount(words.size());
  sent.bytes += int64_t(words.size_bytes());
  ++sent.messages;
  sending.push_back({0, std::move(message)});
  sending.back().request = mpi->send(to, tag, words.data(), length, waitsForReceiver);
}

bool Ranks::hasSentAll() {
  while (!sending.empty() && mpi->isDone(&sending.back().request))
    sending.pop_back();
  return sending.empty();
}

bool Ranks::receive(int from, int tag) {
  const int length = mpi->probe(&from, tag);
  if (length < 0)
    return false;
  Transfer &transfer = receiving.emplace_back(Transfer{.from = from});
  transfer.message.extend(size_t(length) * sizeof(uint64_t));
  transfer.request = mpi->receive(from, tag, transfer.message.words().data(), length);
  return true;
}

bool Ranks::collect(Mail &incoming) {
  for (; !receiving.empty() && mpi->isDone(&receiving.back().request); receiving.pop_back())
    incoming[receiving.back().from] = std::move(receiving.back().message);
  return receiving.empty();
}

std::optional<Message> Ranks::receiveNow(int &from, int tag) {
  if (!receive(from, tag))
    return std::nullopt;
  Transfer transfer = std::move(receiving.back());
  receiving.pop_back();
  while (!mpi->isDone(&transfer.request))
    std::this_thread::yield();
  from = transfer.from;
  return std::move(transfer.message);
}

MoteMpiRequest Ranks::startReduction(int channel, const Reduction &reduction) {
  buffers[channel].assign(reduction.words.begin(), reduction.words.end());
  runningReductions[channel] = &reduction;
  sent.bytes += int64_t(reduction.words.size_bytes());
  return mpi->reduce(channel, buffers[channel].data(), wordCount(reduction.words.size()));
}

void Ranks::reduce(const Reduction &reduction) {
  if (isAlone())
    return;
  beginOperation(/*isCollective=*/true);
  waitFor(startReduction(kWorkChannel, reduction));
  std::ranges::copy(buffers[kWorkChannel], reduction.words.begin());
}

std::vector<int64_t> Ranks::startsOf(int64_t items) {
  std::vector<int64_t> starts(count + 1);
  starts[own + 1] = items;
  reduce({{reinterpret_cast<uint64_t *>(starts.data()), starts.size()},
          [&](const uint64_t *from, uint64_t *into) {
            std::transform(from, from + count + 1, into, into, std::plus());
          }});
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

void Ranks::broadcast(Message &message, int from) {
  if (isAlone())
    return;
  const auto length = size_t(sum(own == from ? std::ssize(message.words()) : 0));
  beginOperation(/*isCollective=*/true);
  std::vector<uint64_t> &words = buffers[kWorkChannel];
  words.assign(message.words().begin(), message.words().end());
  words.resize(length);
  sent.bytes += own == from ? int64_t(length * sizeof(uint64_t)) : 0;
  waitFor(mpi->broadcast(kWorkChannel, from, words.data(), wordCount(length)));
  message = {};
  message.putBytes(std::as_bytes(std::span(words)));
  words = {};
}

std::vector<Message> Ranks::gatherAll(Message message) {
  std::vector<Message> all(count);
  if (isAlone()) {
    all.front() = std::move(message);
    return all;
  }
  const std::vector<int64_t> starts = startsOf(std::ssize(message.words()));
  if (starts.back() == 0)
    return all;
  beginOperation(/*isCollective=*/true);
  std::vector<uint64_t> &words = buffers[kWorkChannel];
  words.resize(wordCount(starts.back()));
  std::ranges::copy(message.words(), words.begin() + starts[own]);
  sent.bytes += int64_t(message.words().size_bytes()) * (count - 1);
  gatherStarts.assign(starts.begin(), starts.end());
  gatherCounts.resize(count + 1);
  std::adjacent_difference(starts.begin() + 1, starts.end(), gatherCounts.begin());
  waitFor(mpi->gather(words.data(), gatherCounts.data(), gatherStarts.data()));
  for (int other = 0; other < count; ++other)
    all[other].putBytes(std::as_bytes(std::span(words).subspan(starts[other], gatherCounts[other])));
  words = {};
  return all;
}

/// A rank joins the reduction once all that it has sent is being received, so the reduction's end says that
/// nothing more is to come. See Hoefler, Siebert and Lumsdaine, "Scalable communication protocols for dynamic
/// sparse data exchange" (2010).
Mail Ranks::exchange(Mail outgoing, const std::optional<Reduction> &given) {
  if (isAlone())
    return outgoing;
  beginOperation(/*isCollective=*/true);
  Mail incoming;
  const int tag = kExchangeTag + int(exchanges % 2);
  for (auto &[to, message] : outgoing)
    if (to == own)
      incoming[own] = std::move(message);
    else
      send(to, tag, std::move(message), /*waitsForReceiver=*/true);

  uint64_t nothing = 0;
  const auto ignore = [](const uint64_t *, uint64_t *) {};
  const Reduction reduction = given.value_or(Reduction{{&nothing, 1}, ignore});
  std::optional<MoteMpiRequest> request;
  waitUntil(
      [&] {
        while (receive(-1, tag)) {
        }
        if (!request && hasSentAll())
          request = startReduction(kWorkChannel, reduction);
        return request && mpi->isDone(&*request);
      },
      operations);
  std::ranges::copy(buffers[kWorkChannel], reduction.words.begin());
  replier = {};
  ++exchanges;
  waitUntil([&] { return collect(incoming) && hasSentAll(); }, operations);
  return incoming;
}

Mail Ranks::swap(Mail outgoing, std::span<const int> senders) {
  if (isAlone())
    return outgoing;
  beginOperation(/*isCollective=*/false);
  for (auto &[to, message] : outgoing)
    send(to, kSwapTag, std::move(message));
  Mail incoming;
  std::vector<int> awaited(senders.begin(), senders.end());
  waitUntil(
      [&] {
        std::erase_if(awaited, [&](int from) { return receive(from, kSwapTag); });
        return collect(incoming) && hasSentAll() && awaited.empty();
      },
      operations);
  return incoming;
}

Message Ranks::ask(int other, Message question) {
  const std::lock_guard lock(mutex);
  send(other, kQuestionTag + int(exchanges % 2), std::move(question));
  std::optional<Message> reply;
  waitUntil([&] { return (reply = receiveNow(other, kAnswerTag)).has_value(); }, operations + 1);
  return std::move(reply).value();
}

void Ranks::answer() {
  if (const std::unique_lock lock(mutex, std::try_to_lock); lock)
    answerQuestions();
}

void Ranks::answerQuestions() {
  for (int from = -1; replier; from = -1) {
    std::optional<Message> question = receiveNow(from, kQuestionTag + int(exchanges % 2));
    if (!question)
      return;
    send(from, kAnswerTag, replier(*question));
  }
}

} // namespace mote::runtime
