#include "tools/lsp/Analysis.h"

#include "compiler/driver/Compilation.h"
#include "compiler/frontend/syntax/Parser.h"
#include "tools/lsp/Descriptions.h"
#include "tools/lsp/Scopes.h"

#include <fmt/format.h>

namespace mote::lsp {

using namespace frontend;

Analysis::Analysis(std::string mainPath, Settings given)
    : path(std::move(mainPath)), settings(std::move(given)) {
  settings.observer = &index;
  Diagnostics diagnostics([this](const Problem &problem) { addError(problem); });
  checkProgram(path, settings, diagnostics, program);
  if (source())
    readSyntax();
}

void Analysis::addError(const Problem &problem) {
  const auto isHere = [&](const Problem::Message &message) { return message.where.source == source(); };
  const llvm::ArrayRef<Problem::Message> messages = problem.getMessages();
  const auto *first = llvm::find_if(messages, isHere);
  reported.push_back(
      {first != messages.end() ? first->where : index.importLeadingTo(messages.front().where.source),
       problem});
}

/// Syntax errors replace the checker's, which may only follow from the statements that it had to skip.
void Analysis::readSyntax() {
  std::vector<Error> syntaxErrors;
  Diagnostics diagnostics([&](const Problem &problem) {
    syntaxErrors.push_back({problem.getMessages().front().where, problem});
  });
  try {
    resolveNames(Parser::parseSoundParts(*source(), diagnostics),
                 [&](Location use, Location declaration) { index.addUnchecked(use, declaration); });
  } catch (const Refusal &refusal) {
    diagnostics.report(refusal.problem);
  }
  if (!syntaxErrors.empty())
    reported = std::move(syntaxErrors);
}

bool Analysis::dependsOn(llvm::StringRef identity) const {
  // An error may be that this very file could not be read.
  return !reported.empty() ||
         llvm::any_of(program.sources, [&](const Source &each) { return identityOf(each.name) == identity; });
}

llvm::ArrayRef<Location> Analysis::declarationsAt(uint32_t offset) const {
  const NameIndex::Name *name = index.find(offset);
  return name ? llvm::ArrayRef(name->declarations) : llvm::ArrayRef<Location>();
}

Location Analysis::parallelLoopAt(uint32_t offset) const {
  const auto isThere = [&](Location where) {
    return where.source == source() && where.begin <= offset && offset < where.end;
  };
  for (const Statement &statement : program.statements) {
    if (statement.kind != Statement::Kind::ParallelElements && statement.kind != Statement::Kind::ParallelBox)
      continue;
    if (isThere(statement.where))
      return statement.where;
    for (const CallSite *call = statement.caller; call; call = call->caller)
      if (isThere(call->where))
        return call->where;
  }
  return {};
}

const std::vector<abi::Loop> &Analysis::compileLoops() {
  if (!compiledLoops)
    compiledLoops = Compilation({.path = path, .text = settings.text, .unsavedFiles = settings.unsavedFiles})
                        .describe()
                        .loops;
  return *compiledLoops;
}

std::string Analysis::remarksOn(Location loop) {
  if (!reported.empty())
    return "Runs in parallel. Mend the program's errors to see how.";
  const auto isThisLoop = [&](const abi::Place &place) {
    return place.file == path && std::cmp_equal(place.line, loop.line()) &&
           std::cmp_equal(place.column, loop.column());
  };
  // A loop is compiled into each kernel that reaches it, and once more where it is fused across a time step.
  std::vector<std::string> copies;
  for (const abi::Loop &compiled : compileLoops()) {
    if (llvm::none_of(compiled.trace, isThisLoop))
      continue;
    std::string copy = fmt::format("Runs in parallel, in `{}`:", compiled.kernel);
    for (const std::string &remark : compiled.remarks)
      copy += "\n- " + remark;
    if (!llvm::is_contained(copies, copy))
      copies.push_back(std::move(copy));
  }
  if (copies.empty())
    return "Has no code of its own: it is fused with an earlier loop, or it never runs.";
  return fmt::to_string(fmt::join(copies, "\n\n"));
}

std::optional<Analysis::Hover> Analysis::hoverAt(uint32_t offset) {
  const NameIndex::Name *name = index.find(offset);
  const Location loop = parallelLoopAt(offset);
  std::vector<std::string> paragraphs;
  if (name && !name->descriptions.empty())
    paragraphs.push_back(fmt::format("```mote\n{}\n```", fmt::join(name->descriptions, "\n")));
  if (name && name->declarations.size() == 1)
    paragraphs.push_back(escapeMarkdown(commentOn(name->declarations.front())));
  try {
    if (loop.source)
      paragraphs.push_back(remarksOn(loop));
  } catch (const std::runtime_error &error) {
    paragraphs.push_back(escapeMarkdown(error.what()));
  }
  std::erase(paragraphs, "");
  if (paragraphs.empty())
    return std::nullopt;
  return Hover{name ? name->where : loop, fmt::to_string(fmt::join(paragraphs, "\n\n"))};
}

} // namespace mote::lsp
