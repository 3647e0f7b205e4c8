#include "tools/lsp/Workspace.h"

#include "compiler/driver/ObjectCache.h"
#include "tools/lsp/Positions.h"

#include "tools/lsp/Completion.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <filesystem>

namespace mote::lsp {

namespace protocol = llvm::lsp;
using frontend::identityOf;

/// An imported file may hold any bytes, but JSON holds only text.
static std::string asText(const std::string &bytes) { return llvm::json::fixUTF8(bytes); }

/// An editor can only open a file, so a standard module gets a read-only copy in the cache folder.
static std::optional<std::string> fileOf(const frontend::Source &source) {
  if (llvm::sys::path::is_absolute(source.name))
    return source.name;
  const std::optional<std::string> cache = cacheFolder();
  if (!cache)
    return std::nullopt;
  const std::string folder = fmt::format("{}/standard/{:016x}", std::filesystem::absolute(*cache).string(),
                                         llvm::xxh3_64bits(source.text));
  const std::string path = fmt::format("{}/{}", folder, llvm::sys::path::filename(source.name));
  if (llvm::sys::fs::exists(path))
    return path;
  const auto write = [&](llvm::raw_ostream &out) {
    out << source.text;
    return llvm::Error::success();
  };
  if (llvm::sys::fs::create_directories(folder) || llvm::errorToBool(llvm::writeToOutput(path, write)) ||
      llvm::sys::fs::setPermissions(path, llvm::sys::fs::all_read))
    return std::nullopt;
  return path;
}

void Workspace::update(const protocol::URIForFile &uri, int64_t version, std::string text) {
  const std::string identity = identityOf(uri.file().str());
  documents[identity] = {uri, version, std::move(text)};
  invalidateUsersOf(identity);
}

void Workspace::close(const protocol::URIForFile &uri) {
  const std::string identity = identityOf(uri.file().str());
  documents.erase(identity);
  invalidateUsersOf(identity);
}

void Workspace::invalidateUsersOf(const std::string &identity) {
  for (Document &document : llvm::make_second_range(documents))
    if (document.analysis && document.analysis->dependsOn(identity))
      document.analysis.reset();
}

void Workspace::rereadImports() {
  for (Document &document : llvm::make_second_range(documents))
    document.analysis.reset();
}

frontend::Settings Workspace::settingsFor(const Document &document) const {
  frontend::Settings settings{.text = document.text};
  for (const auto &[identity, open] : documents)
    settings.unsavedFiles[identity] = open.text;
  return settings;
}

Analysis &Workspace::analyse(Document &document) {
  if (!document.analysis) {
    document.analysis = std::make_unique<Analysis>(document.uri.file().str(), settingsFor(document));
    document.isPublished = false;
  }
  return *document.analysis;
}

Workspace::Document *Workspace::analysed(const protocol::URIForFile &uri) {
  const auto found = documents.find(identityOf(uri.file().str()));
  return found != documents.end() && analyse(found->second).source() ? &found->second : nullptr;
}

std::optional<protocol::Location> Workspace::locate(frontend::Location where) const {
  const std::optional<std::string> path = where.source ? fileOf(*where.source) : std::nullopt;
  if (!path)
    return std::nullopt;
  const std::string identity = identityOf(*path);
  if (const auto open = documents.find(identity); open != documents.end())
    return protocol::Location(open->second.uri, rangeOf(where, open->second.text));
  return protocol::Location(llvm::cantFail(protocol::URIForFile::fromFile(identity)), rangeOf(where, ""));
}

protocol::Diagnostic Workspace::diagnose(const Analysis::Error &error, const Document &document) const {
  const llvm::ArrayRef<frontend::Problem::Message> messages = error.problem.getMessages();
  std::vector<std::string> lines;
  std::vector<protocol::DiagnosticRelatedInformation> related;
  // Not every editor shows related places, so the message spells out the notes too.
  for (const auto &[where, text] : messages) {
    const bool isShownHere =
        !where.source || (where.source == error.shownAt.source && where.line() == error.shownAt.line());
    lines.push_back(isShownHere ? text
                                : fmt::format("{}:{}: {}", llvm::sys::path::filename(where.source->name),
                                              where.line(), text));
    if (const std::optional<protocol::Location> place = isShownHere ? std::nullopt : locate(where))
      related.emplace_back(*place, asText(text));
  }
  return {.range = error.shownAt.source ? rangeOf(error.shownAt, document.text) : protocol::Range(),
          .severity = protocol::DiagnosticSeverity::Error,
          .source = "mote",
          .message = asText(llvm::join(lines, "\n")),
          .relatedInformation = std::move(related)};
}

std::vector<protocol::PublishDiagnosticsParams> Workspace::takeDiagnostics() {
  std::vector<protocol::PublishDiagnosticsParams> changed;
  for (Document &document : llvm::make_second_range(documents)) {
    const Analysis &analysis = analyse(document);
    if (std::exchange(document.isPublished, true))
      continue;
    changed.emplace_back(document.uri, document.version);
    for (const Analysis::Error &error : analysis.errors())
      changed.back().diagnostics.push_back(diagnose(error, document));
  }
  return changed;
}

std::optional<protocol::Hover> Workspace::hover(const protocol::TextDocumentPositionParams &at) {
  Document *document = analysed(at.textDocument.uri);
  if (!document)
    return std::nullopt;
  Analysis &analysis = *document->analysis;
  const auto found = analysis.hoverAt(offsetOf(at.position, *analysis.source(), document->text));
  if (!found)
    return std::nullopt;
  protocol::Hover hover(rangeOf(found->where, document->text));
  hover.contents.value = asText(found->markdown);
  return hover;
}

std::vector<protocol::Location> Workspace::definitions(const protocol::TextDocumentPositionParams &at) {
  std::vector<protocol::Location> places;
  if (const Document *document = analysed(at.textDocument.uri)) {
    const Analysis &analysis = *document->analysis;
    for (const frontend::Location where :
         analysis.declarationsAt(offsetOf(at.position, *analysis.source(), document->text)))
      if (const std::optional<protocol::Location> place = locate(where))
        places.push_back(*place);
  }
  return places;
}

std::vector<protocol::CompletionItem> Workspace::completions(const protocol::TextDocumentPositionParams &at) {
  std::vector<protocol::CompletionItem> items;
  if (const Document *document = analysed(at.textDocument.uri)) {
    const frontend::Source &source = *document->analysis->source();
    frontend::Settings settings = settingsFor(*document);
    settings.text = source.text;
    for (const std::string &name :
         completeAt(document->uri.file().str(), settings, offsetOf(at.position, source, document->text)))
      items.emplace_back(name, protocol::CompletionItemKind::Missing);
  }
  return items;
}

} // namespace mote::lsp
