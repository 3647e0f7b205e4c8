// The files that the editor has open, and the answers about them in the protocol's terms.
#pragma once

#include "tools/lsp/Analysis.h"

#include "llvm/Support/LSP/Protocol.h"

namespace mote::lsp {

/// Each open file is checked as a program of its own. Its imports are read from the editor if they are open
/// too.
class Workspace {
public:
  void update(const llvm::lsp::URIForFile &uri, int64_t version, std::string text);
  void close(const llvm::lsp::URIForFile &uri);
  /// Files that are not open may have changed.
  void rereadImports();

  /// For each file whose diagnostics may have changed since the last call.
  std::vector<llvm::lsp::PublishDiagnosticsParams> takeDiagnostics();
  std::optional<llvm::lsp::Hover> hover(const llvm::lsp::TextDocumentPositionParams &at);
  std::vector<llvm::lsp::Location> definitions(const llvm::lsp::TextDocumentPositionParams &at);
  std::vector<llvm::lsp::CompletionItem> completions(const llvm::lsp::TextDocumentPositionParams &at);

private:
  struct Document {
    llvm::lsp::URIForFile uri;
    int64_t version = 0;
    std::string text;
    /// Null until it is needed.
    std::unique_ptr<Analysis> analysis;
    bool isPublished = false;
  };

  void invalidateUsersOf(const std::string &identity);
  frontend::Settings settingsFor(const Document &document) const;
  Analysis &analyse(Document &document);
  /// Null unless the file is open and could be read.
  Document *analysed(const llvm::lsp::URIForFile &uri);
  /// None for nowhere, or for a standard module if the cache folder cannot take a copy of it.
  std::optional<llvm::lsp::Location> locate(frontend::Location where) const;
  llvm::lsp::Diagnostic diagnose(const Analysis::Error &error, const Document &document) const;

  /// By `identityOf` their paths.
  std::map<std::string, Document> documents;
};

} // namespace mote::lsp
