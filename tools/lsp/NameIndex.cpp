#include "tools/lsp/NameIndex.h"

#include "tools/lsp/Descriptions.h"

namespace mote::lsp {

using frontend::Location;

/// A `fn` may be inlined a million times, and a hover has room for a few lines.
static constexpr unsigned kMostSightings = 256;
static constexpr size_t kMostDescriptions = 8;

NameIndex::Name &NameIndex::entryFor(Location use) {
  return names.try_emplace(use.begin, Name{use}).first->second;
}

void NameIndex::sawName(Location use, Location declaration, const frontend::Value &value) {
  if (!isInMainFile(use))
    return;
  Name &name = entryFor(use);
  if (++name.sightings > kMostSightings)
    return;
  // What follows `import` both declares a name and leads to a file, which is of more use.
  const bool leadsElsewhere = declaration == use && !name.declarations.empty();
  if (declaration.source && !leadsElsewhere && !llvm::is_contained(name.declarations, declaration))
    name.declarations.push_back(declaration);
  if (name.descriptions.size() == kMostDescriptions)
    return;
  std::string description = describeName(use.text(), value);
  if (!description.empty() && !llvm::is_contained(name.descriptions, description))
    name.descriptions.push_back(std::move(description));
}

void NameIndex::sawImport(Location target, const frontend::Source &imported) {
  const Location origin = isInMainFile(target) ? target : importLeadingTo(target.source);
  imports[&imported] = origin;
  if (isInMainFile(target))
    entryFor(target).declarations = {Location{&imported}};
}

void NameIndex::addUnchecked(Location use, Location declaration) {
  if (Name &name = entryFor(use); name.declarations.empty())
    name.declarations = {declaration};
}

const NameIndex::Name *NameIndex::find(uint32_t offset) const {
  const auto after = names.upper_bound(offset);
  if (after == names.begin())
    return nullptr;
  const Name &name = std::prev(after)->second;
  return offset <= name.where.end ? &name : nullptr;
}

Location NameIndex::importLeadingTo(const frontend::Source *source) const {
  const auto found = imports.find(source);
  return found == imports.end() ? Location() : found->second;
}

} // namespace mote::lsp
