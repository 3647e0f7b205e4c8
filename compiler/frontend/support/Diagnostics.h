// Errors in a user's program.
#pragma once

#include "compiler/frontend/support/Source.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

#include <fmt/core.h>
#include <functional>
#include <set>

namespace mote::frontend {

enum class Diag {
#define MOTE_DIAGNOSTIC(Name, Format) Name,
#include "compiler/frontend/support/Diagnostics.def"
};

/// An error and its notes. It is thrown where it is found and reported at the enclosing statement or
/// declaration, after which checking goes on.
class Problem {
public:
  struct Message {
    Location where;
    std::string text;
  };

  /// Abandons something that depends on an error reported earlier, without a word.
  static Problem alreadyReported() { return {}; }

  template <class... Arguments>
  Problem(Location where, Diag diag, const Arguments &...arguments) {
    note(where, diag, arguments...);
  }

  template <class... Arguments>
  Problem &note(Location where, Diag diag, const Arguments &...arguments) {
    return add(where, diag, fmt::make_format_args(arguments...));
  }

  /// Adds a note if one of the candidates is close to `name`.
  Problem &suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

  llvm::ArrayRef<Message> getMessages() const { return messages; }

private:
  Problem() = default;
  Problem &add(Location where, Diag diag, fmt::format_args arguments);

  std::vector<Message> messages;
};

/// A limit was passed, so checking cannot go on. It is not a Problem, so that no statement catches it.
struct Refusal {
  Problem problem;
};

/// Prints the line, or of a long line the part around the place, and under it a caret.
void printExcerpt(llvm::raw_ostream &out, Location where);

class Diagnostics {
public:
  using Handler = std::function<void(const Problem &)>;

  explicit Diagnostics(Handler handler) : handler(std::move(handler)) {}
  /// Prints each problem with its line of source.
  explicit Diagnostics(llvm::raw_ostream &out);

  /// Hands on the problem, unless its place has had an error: a `fn` is checked once per call.
  void report(const Problem &problem);
  size_t errorCount() const { return places.size(); }

private:
  Handler handler;
  std::set<std::pair<const Source *, uint32_t>> places;
};

} // namespace mote::frontend
