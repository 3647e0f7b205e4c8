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

Problem &Problem::suggest(StringRef name, llvm::ArrayRef<StringRef> candidates) {
  // One slip in three letters; two swapped letters count as two.
  const unsigned allowed = name.size() < 2 ? 0 : std::min<size_t>((name.size() + 2) / 3, 4);
  std::pair<unsigned, StringRef> best{allowed + 1, ""};
  for (const StringRef candidate : candidates)
    best = std::min(best, {name.edit_distance_insensitive(candidate, true, allowed + 1), candidate});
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
