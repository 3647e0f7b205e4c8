// What each name in a program's main file stands for.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"
#include "compiler/frontend/sema/Observer.h"

#include <map>

namespace mote::lsp {

class NameIndex final : public frontend::Observer {
public:
  /// In a generic `fn`, a name has a type per call, and a field may belong to several sets.
  struct Name {
    frontend::Location where;
    std::vector<std::string> descriptions;
    std::vector<frontend::Location> declarations;
    unsigned sightings = 0;
  };

  explicit NameIndex(const frontend::CheckedProgram &program) : program(program) {}

  void sawName(frontend::Location use, frontend::Location declaration, const frontend::Value &value) override;
  void sawImport(frontend::Location target, const frontend::Source &imported) override;
  void forgetNames() override { names.clear(); }
  /// Has no effect on a name whose declaration the checker has found.
  void addUnchecked(frontend::Location use, frontend::Location declaration);

  /// The name that `offset` is in, or just after.
  const Name *find(uint32_t offset) const;
  /// The import in the main file that last led to `source`, or nowhere.
  frontend::Location importLeadingTo(const frontend::Source *source) const;

private:
  bool isInMainFile(frontend::Location where) const { return where.source == &program.sources.front(); }
  Name &entryFor(frontend::Location use);

  const frontend::CheckedProgram &program;
  std::map<uint32_t, Name> names;
  std::map<const frontend::Source *, frontend::Location> imports;
};

} // namespace mote::lsp
