// Errors in a user's program.
#pragma once

#include "compiler/frontend/support/Source.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

#include <fmt/core.h>
#include <functional>
#include <optional>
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
  Problem(Location where, Diag diag, const Arguments &...arguments) : kind(diag) {
    note(where, diag, arguments...);
  }

  template <class... Arguments>
  Problem &note(Location where, Diag diag, const Arguments &...arguments) {
    return add(where, diag, fmt::make_format_args(arguments...));
  }

  /// Adds a note if `name` is likely a slip for one of the candidates.
  Problem &suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

  llvm::ArrayRef<Message> getMessages() const { return messages; }
  bool is(Diag diag) const { return kind == diag; }
  /// The names that could have stood in place of an unknown one.
  llvm::ArrayRef<std::string> getCandidates() const { return knownNames; }

private:
  Problem() = default;
  Problem &add(Location where, Diag diag, fmt::format_args arguments);

  std::vector<Message> messages;
  std::optional<Diag> kind;
  std::vector<std::string> knownNames;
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
