#include "compiler/frontend/support/Diagnostics.h"

#include "compiler/frontend/support/Limits.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace mote::frontend {

static constexpr const char *kFormats[] = {
#define MOTE_DIAGNOSTIC(Name, Format) Format,
#include "compiler/frontend/support/Diagnostics.def"
};

Problem &Problem::add(Location where, Diag diag, fmt::format_args arguments) {
  messages.push_back({where, fmt::vformat(kFormats[size_t(diag)], arguments)});
  return *this;
}

/// What other languages call some of Mote's names.
static constexpr std::pair<StringRef, StringRef> kOtherNames[] = {
    {"arccos", "acos"},     {"arcsin", "asin"},     {"arctan", "atan"},     {"arctan2", "atan2"},
    {"clip", "clamp"},      {"deg2rad", "radians"}, {"determinant", "det"}, {"double", "f64"},
    {"fabs", "abs"},        {"float", "real"},      {"fmax", "max"},        {"fmin", "min"},
    {"identity", "eye"},    {"inv", "inverse"},     {"length", "norm"},     {"ln", "log"},
    {"rad2deg", "degrees"}, {"rand", "random"}};
/// Functions that Mote lacks. One with a similar name would compute something else.
static constexpr StringRef kOtherFunctions[] = {
    "acosh", "asinh", "atanh", "cosec", "cot",  "coth", "csc",   "exp10", "exp2", "expm1", "fmod",
    "isinf", "isnan", "log1p", "mod",   "ones", "pow",  "rsqrt", "sec",   "sinc", "std",   "trunc"};

/// Counts letters added, dropped or changed, and neighbours swapped.
static unsigned countSlips(StringRef name, StringRef meant, unsigned most) {
  const std::string typed = name.lower(), other = meant.lower();
  const auto [first, second] = std::ranges::mismatch(typed, other);
  unsigned slips = StringRef(typed).edit_distance(other, true, most + 1);
  if (std::string swapped = typed; typed.end() - first >= 2) {
    std::swap(swapped[first - typed.begin()], swapped[first - typed.begin() + 1]);
    slips = std::min(slips, 1 + StringRef(swapped).edit_distance(other, true, most + 1));
  }
  return slips;
}

Problem &Problem::suggest(StringRef name, llvm::ArrayRef<StringRef> candidates) {
  knownNames.assign(candidates.begin(), candidates.end());
  for (const auto &[other, own] : kOtherNames)
    if (other == name && llvm::is_contained(candidates, own))
      return note(messages.front().where, Diag::DidYouMean, own);
  if (llvm::is_contained(kOtherFunctions, name))
    return *this;
  const unsigned allowed = name.size() < 3 ? 0 : std::min<size_t>((name.size() + 2) / 4, 4);
  std::pair<unsigned, StringRef> best{allowed + 1, ""};
  for (const StringRef candidate : candidates)
    best = std::min(best, {countSlips(name, candidate, allowed), candidate});
  return best.second.empty() ? *this : note(messages.front().where, Diag::DidYouMean, best.second);
}

void printExcerpt(llvm::raw_ostream &out, Location where) {
  constexpr size_t kContextBytes = 100;
  const StringRef text = where.source->text;
  const StringRef before = text.slice(where.source->lineStarts[where.line() - 1], where.begin)
                               .take_back(kContextBytes)
                               .drop_while(continuesCharacter);
  const StringRef after = text.substr(where.begin, kContextBytes).split('\n').first;
  for (const char byte : (before + after).str())
    out << (llvm::isASCII(byte) && !llvm::isPrint(byte) && byte != '\t' ? '?' : byte);
  out << '\n';
  for (const char byte : before)
    if (!continuesCharacter(byte))
      out << (byte == '\t' ? '\t' : ' ');
  out << '^';
  for (const char byte : after.take_front(where.end - where.begin).substr(1))
    if (!continuesCharacter(byte))
      out << '~';
  out << '\n';
}

static void print(llvm::raw_ostream &out, StringRef severity, const Problem::Message &message,
                  bool withExcerpt) {
  const Location where = message.where;
  if (where.source)
    out << where.source->name << ':' << where.line() << ':' << where.column() << ": ";
  out << severity << ": " << message.text << '\n';
  if (where.source && withExcerpt)
    printExcerpt(out, where);
}

static void print(llvm::raw_ostream &out, const Problem &problem) {
  const Problem::Message &error = problem.getMessages().front();
  const Location where = error.where;
  print(out, "error", error, /*withExcerpt=*/true);
  for (const Problem::Message &note : problem.getMessages().drop_front())
    print(out, "note", note,
          note.where.source != where.source || (where.source && note.where.line() != where.line()));
}

Diagnostics::Diagnostics(llvm::raw_ostream &out)
    : handler([&out](const Problem &problem) { print(out, problem); }) {}

void Diagnostics::report(const Problem &problem) {
  const llvm::ArrayRef<Problem::Message> messages = problem.getMessages();
  if (messages.empty() || errorCount() > limits::kReportedErrors)
    return;
  const Location where = messages.front().where;
  if (places.emplace(where.source, where.begin).second)
    handler(errorCount() > limits::kReportedErrors ? Problem({}, Diag::TooManyErrors, limits::kReportedErrors)
                                                   : problem);
}

} // namespace mote::frontend
