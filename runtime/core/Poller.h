// Lets the host end a kernel call, whichever thread is at work and however long its loop.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>

namespace mote::runtime {

class Poller {
public:
  /// See RunOptions::poll. It may be empty, and must outlive this.
  explicit Poller(const std::function<void()> &host) : host(host) {}

  bool hasHost() const { return bool(host); }
  /// For the thread that called the kernel. Asks the host, unless it has just been asked, and keeps what that
  /// throws.
  void ask() noexcept;
  /// For any thread. Throws what the host has thrown.
  void check() const {
    if (isInterrupted.load(std::memory_order_acquire))
      std::rethrow_exception(interruption);
  }
  void poll() {
    ask();
    check();
  }

private:
  const std::function<void()> &host;
  std::chrono::steady_clock::time_point nextQuestion;
  std::exception_ptr interruption;
  std::atomic<bool> isInterrupted = false;
};

} // namespace mote::runtime
