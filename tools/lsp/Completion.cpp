#include "tools/lsp/Completion.h"

#include "tools/lsp/NameIndex.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace mote::lsp {
namespace {

using namespace frontend;
using llvm::StringRef;
using Names = std::set<std::string>;

constexpr StringRef kMarker = "name_to_complete_";

bool isInName(char letter) { return llvm::isAlnum(letter) || letter == '_'; }

Names askChecker(const std::string &path, Settings settings, std::string text) {
  Names names;
  CheckedProgram program;
  // With an observer, the checker takes what it can of a file with syntax errors.
  NameIndex index(program);
  settings.text = std::move(text);
  settings.observer = &index;
  Diagnostics diagnostics([&](const Problem &problem) {
    if (const Location where = problem.getMessages().front().where;
        where.source && where.text().ends_with(kMarker))
      names.insert(problem.getCandidates().begin(), problem.getCandidates().end());
  });
  checkProgram(path, settings, diagnostics, program);
  return names;
}

/// What closes the brackets that are open at the end of some code.
std::string closersOf(StringRef code) {
  std::string closers;
  for (const char letter : code)
    if (const size_t kind = StringRef("([{").find(letter); kind != StringRef::npos)
      closers.insert(closers.begin(), ")]}"[kind]);
    else if (!closers.empty() && letter == closers.front())
      closers.erase(closers.begin());
  return closers;
}

std::string withoutComments(StringRef text) {
  std::string code;
  for (const StringRef line : llvm::split(text, '\n'))
    code += line.split('#').first.str() + '\n';
  return code;
}

/// For code that is never checked, such as a generic `fn` that nothing calls yet.
Names wordsIn(StringRef code, bool fieldsOnly) {
  const llvm::Regex pattern(fieldsOnly ? "([A-Za-z_][A-Za-z_0-9]*) *:"
                                       : "[^.A-Za-z_0-9]([A-Za-z_][A-Za-z_0-9]*)");
  Names names;
  for (llvm::SmallVector<StringRef> found; pattern.match(code, &found);
       code = code.substr(found[0].end() - code.begin()))
    names.insert(found[1].str());
  return names;
}

} // namespace

Names completeAt(const std::string &path, const Settings &settings, size_t offset) {
  const StringRef text = settings.text.value();
  StringRef before = text.take_front(offset);
  while (!before.empty() && isInName(before.back()))
    before = before.drop_back();
  const StringRef line = before.substr(before.rfind('\n') + 1),
                  after = text.substr(offset).drop_while(isInName);
  if (line.contains('#') || (before.size() < text.size() && llvm::isDigit(text[before.size()])))
    return {};

  // The line may be whole, or lack its brackets, its block or a value. The file may lack its last braces.
  const std::string head = before.str() + kMarker.str(), closers = closersOf(line);
  const std::string laterLines = "\n" + after.split('\n').second.str();
  for (const std::string &tail :
       {after.str(), closers + laterLines, " = 0" + after.str(), closers + " {}" + laterLines,
        " = 0" + closers + laterLines, " = 0" + closersOf(withoutComments(before))}) {
    const std::string whole = head + tail;
    if (Names names = askChecker(path, settings, whole + "\n" + closersOf(withoutComments(whole)));
        !names.empty())
      return names;
  }
  const bool isMember = before.ends_with('.') && !before.ends_with("..");
  Names names = wordsIn(withoutComments(before.str() + after.str()), isMember);
  if (!isMember)
    names.merge(askChecker(path, settings, "const _ = " + kMarker.str()));
  names.erase("_");
  return names;
}

} // namespace mote::lsp
