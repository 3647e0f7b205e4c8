// Files, imports and `-D`.
#include "compiler/frontend/sema/Elaborator.h"

#include "compiler/frontend/stdlib/StandardModules.h"
#include "compiler/frontend/support/Limits.h"
#include "compiler/frontend/syntax/Parser.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

namespace mote::frontend {

using DeclarationKind = ast::Declaration::Kind;

void checkProgram(const std::string &path, const Settings &settings, Diagnostics &diagnostics,
                  CheckedProgram &program) {
  try {
    Elaborator(settings, diagnostics, program).run(path);
  } catch (const Problem &problem) {
    diagnostics.report(problem);
  } catch (const Refusal &refusal) {
    diagnostics.report(refusal.problem);
  }
}

std::string Entity::qualifiedName() const { return module->prefix + declaration->name; }

void Elaborator::run(const std::string &path) {
  readDefinitions();
  const Source &source = program.sources.emplace_back(settings.text ? sourceFromText(path, *settings.text)
                                                                    : readSource(path, {}));
  sourcesByPath[identityOf(path)] = &source;
  sourceBytes = std::ssize(source.text);
  if (settings.observer)
    files.emplace(&source, Parser::parseSoundParts(source, diagnostics));
  checkMain(source);
  // Only now is it known which grids have no constant shape after all, and whether rules are needed.
  if ((!resizedGrids.empty() || program.hasDerivatives) && diagnostics.errorCount() == 0) {
    forgetChecks();
    checkMain(source);
  }
}

void Elaborator::forgetChecks() {
  if (settings.observer)
    settings.observer->forgetNames();
  builder.startAgain();
  modules.clear();
  implicitModules.clear();
  hiddenGlobals.clear();
  spacings.clear();
  callees.clear();
  stateEntries = 0;
  partners.clear();
  partnerUses.clear();
  program = {.hasDerivatives = program.hasDerivatives, .sources = std::move(program.sources)};
}

void Elaborator::checkMain(const Source &source) {
  Module &main = addModule(source, "", nullptr);
  checkModule(main);
  for (const ast::Declaration &declaration : main.file->declarations)
    if (declaration.kind == DeclarationKind::Function &&
        !main.file->mentionedNames.contains(declaration.name))
      checkUncalled(main.entities.at(declaration.name));
  reportUnusedDefinitions();
  reportUnsetPartners();
  readFrameCount(main);
  addFramePrologue();
}

void Elaborator::readDefinitions() {
  for (const std::string &text : settings.definitions) {
    const Location all = Location::allOf(program.sources.emplace_back("<command line>", text));
    const size_t equals = all.text().find('=');
    if (equals == llvm::StringRef::npos || equals == 0) {
      diagnostics.report(Problem(all, Diag::MalformedDefinition));
      continue;
    }
    const Location name{all.source, 0, uint32_t(equals)};
    definitions[name.text().trim()] = {name, {all.source, name.end + 1, all.end}};
  }
}

void Elaborator::reportUnusedDefinitions() {
  std::vector<std::string> known;
  for (const Module &module : modules)
    for (const auto &[name, entity] : module.entities) {
      const DeclarationKind kind = entity.declaration->kind;
      const bool isDefinable = kind == DeclarationKind::Param || kind == DeclarationKind::Var;
      // An error may have come before the definition was looked at.
      if ((isDefinable || kind == DeclarationKind::Import) && entity.value.as<Poison>())
        return;
      if (isDefinable)
        known.push_back(entity.qualifiedName());
    }
  for (const auto &[name, definition] : definitions)
    if (!definition.isUsed)
      diagnostics.report(Problem(definition.name, Diag::UnknownDefinition, name)
                             .suggest(name, llvm::to_vector_of<llvm::StringRef>(known)));
}

void Elaborator::readFrameCount(Module &main) {
  const auto found = main.entities.find("frames");
  if (found == main.entities.end() || found->second.declaration->kind != DeclarationKind::Param)
    return;
  const Entity &frames = found->second;
  const ast::Expression name{.kind = ast::Expression::Kind::Name,
                             .where = frames.declaration->where,
                             .token = {TokenKind::Identifier, frames.declaration->where}};
  inTopLevel(frames, [&] { program.frames = constantInteger(name, "`frames`", {0, INT32_MAX}); });
}

const ast::File &Elaborator::parse(const Source &source) {
  if (!files.contains(&source))
    files.emplace(&source, Parser::parseFile(source, diagnostics));
  const std::optional<ast::File> &file = files.at(&source);
  if (!file)
    throw Problem::alreadyReported();
  return *file;
}

const Source &Elaborator::standardSource(llvm::StringRef name) {
  std::vector<llvm::StringRef> names;
  for (const EmbeddedProgram &module : standardModules()) {
    if (names.emplace_back(module.name) != name)
      continue;
    const std::string path = fmt::format("<standard>/{}.mote", name);
    const Source *&source = sourcesByPath[path];
    if (!source)
      source = &program.sources.emplace_back(path, module.text);
    return *source;
  }
  throw builder.problem(Diag::UnknownModule, name).suggest(name, names);
}

const Source &Elaborator::importedSource(const ast::Expression &target, const Module &importer) {
  const auto *relative = std::get_if<std::string>(&target.literal);
  if (!relative)
    return standardSource(target.token.text());
  llvm::SmallString<128> joined;
  if (llvm::sys::path::is_relative(*relative))
    joined = llvm::sys::path::parent_path(importer.source->name);
  llvm::sys::path::append(joined, *relative);
  const std::string path = joined.str().str();
  const std::string identity = identityOf(path);
  const Source *&source = sourcesByPath[identity];
  if (source)
    return *source;
  const auto unsaved = settings.unsavedFiles.find(identity);
  source = &program.sources.emplace_back(unsaved == settings.unsavedFiles.end()
                                             ? readSource(path, target.where)
                                             : sourceFromText(path, unsaved->second));
  sourceBytes += std::ssize(source->text);
  if (sourceBytes > limits::kSourceBytes)
    throw Refusal{
        builder.problem(Diag::TooMany, "a program", limits::kSourceBytes >> 20, "MiB in all its files")};
  return *source;
}

Module &Elaborator::addModule(const Source &source, std::string prefix, const Module *importer) {
  const Type real = settings.realOr(importer ? importer->real : Type::F32);
  Module &module = modules.emplace_back(Module{&source, &parse(source), std::move(prefix), importer, real});
  builder.spend(module.file->declarations.size());
  for (const ast::Declaration &declaration : module.file->declarations) {
    const auto [found, isNew] = module.entities.try_emplace(declaration.name, Entity{&declaration, &module});
    if (!isNew)
      diagnostics.report(Problem(declaration.where, Diag::Redeclared, declaration.name)
                             .note(found->second.declaration->where, Diag::DeclaredHere, declaration.name));
  }
  return module;
}

void Elaborator::checkModule(Module &module) {
  const auto check = [&](Entity &entity) {
    if (entity.state == Entity::State::Waiting)
      resolve(entity, entity.declaration->where);
  };
  // Every other type depends on `real`. Kernels come last, so that state keeps the order of the source.
  if (const auto real = module.entities.find("real"); real != module.entities.end())
    check(real->second);
  for (const bool kernels : {false, true})
    for (const ast::Declaration &declaration : module.file->declarations)
      if ((declaration.kind == DeclarationKind::Kernel) == kernels)
        check(module.entities.find(declaration.name)->second);
}

Value Elaborator::declareImport(const Entity &entity) {
  const ast::Declaration &declaration = *entity.declaration;
  const auto place = builder.at(declaration.value->where);
  const Source &source = importedSource(*declaration.value, *entity.module);
  if (settings.observer)
    settings.observer->sawImport(declaration.value->where, source);
  int64_t importDepth = 0;
  for (const Module *importer = entity.module; importer; importer = importer->importer, ++importDepth)
    if (importer->source == &source)
      throw builder.problem(Diag::ImportCycle, source.name);
  if (importDepth > limits::kImportDepth || modules.size() > limits::kImports)
    throw Refusal{builder.problem(Diag::TooManyImports, limits::kImports, limits::kImportDepth)};

  Module &module = addModule(source, entity.qualifiedName() + ".", entity.module);
  std::vector<llvm::StringRef> params;
  for (const ast::Declaration &each : module.file->declarations)
    if (each.kind == DeclarationKind::Param)
      params.push_back(each.name);
  builder.spend(params.size() * declaration.options.size());
  namedValues(declaration.options, fmt::format("`{}`", source.name), "`param`", params);
  for (const ast::Expression &option : declaration.options) {
    Entity &param = module.entities.find(option.token.text())->second;
    param.given = {constantOrFormula(option.operands[0]), option.where};
    observe(option.token.where, param.declaration->where, param.given->first);
  }
  checkModule(module);
  return &module;
}

} // namespace mote::frontend
