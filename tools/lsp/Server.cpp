#include "tools/lsp/Server.h"

#include "compiler/frontend/support/Limits.h"
#include "tools/lsp/Workspace.h"

#include "llvm/Support/LSP/Transport.h"
#include "llvm/Support/thread.h"

#include <future>
#include <poll.h>
#include <unistd.h>

namespace mote::lsp {
namespace {

using namespace llvm::lsp;

/// Standard input, which calls `whenIdle` before it waits. So a burst of keystrokes is checked once.
class EditorInput final : public JSONTransportInput {
public:
  explicit EditorInput(std::function<void()> whenIdle) : whenIdle(std::move(whenIdle)) {
    // A buffer would hide waiting messages from `poll`.
    std::setbuf(stdin, nullptr);
  }

  bool hasError() const override { return file.hasError(); }
  bool isEndOfInput() const override { return file.isEndOfInput(); }
  llvm::LogicalResult readDelimitedMessage(std::string &) override { return llvm::failure(); }

  llvm::LogicalResult readStandardMessage(std::string &json) override {
    if (pollfd input{STDIN_FILENO, POLLIN}; poll(&input, 1, /*timeout=*/0) == 0)
      whenIdle();
    return file.readStandardMessage(json);
  }

private:
  JSONTransportInputOverFile file{stdin};
  std::function<void()> whenIdle;
};

class Server {
public:
  explicit Server(llvm::raw_ostream &out)
      : transport(std::make_unique<EditorInput>([this] { publishDiagnostics(); }), out) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutDown);
    handler.method("textDocument/hover", this, &Server::hover);
    handler.method("textDocument/definition", this, &Server::definition);
    handler.method("textDocument/completion", this, &Server::complete);
    handler.notification("textDocument/didOpen", this, &Server::didOpen);
    handler.notification("textDocument/didChange", this, &Server::didChange);
    handler.notification("textDocument/didClose", this, &Server::didClose);
    handler.notification("textDocument/didSave", this, &Server::didChangeOnDisk);
    handler.notification("workspace/didChangeWatchedFiles", this, &Server::didChangeOnDisk);
  }

  void run() {
    llvm::consumeError(transport.run(handler));
    if (!isShutDown)
      throw std::runtime_error("the editor left without a `shutdown` request");
  }

private:
  void initialize(const NoParams &, Callback<llvm::json::Value> reply) {
    using llvm::json::Object;
    Object sync{{"openClose", true}, {"change", int(TextDocumentSyncKind::Full)}, {"save", true}};
    Object capabilities{{"textDocumentSync", std::move(sync)},
                        {"hoverProvider", true},
                        {"definitionProvider", true},
                        {"completionProvider", Object{{"triggerCharacters", {"."}}}}};
    reply(Object{{"serverInfo", Object{{"name", "mote"}}}, {"capabilities", std::move(capabilities)}});
  }

  void shutDown(const NoParams &, Callback<std::nullptr_t> reply) {
    isShutDown = true;
    reply(nullptr);
  }

  void hover(const TextDocumentPositionParams &at, Callback<std::optional<Hover>> reply) {
    reply(workspace.hover(at));
  }

  void definition(const TextDocumentPositionParams &at, Callback<std::vector<Location>> reply) {
    reply(workspace.definitions(at));
  }

  void complete(const TextDocumentPositionParams &at, Callback<std::vector<CompletionItem>> reply) {
    reply(workspace.completions(at));
  }

  void didOpen(const DidOpenTextDocumentParams &opened) {
    workspace.update(opened.textDocument.uri, opened.textDocument.version, opened.textDocument.text);
  }

  void didChange(const DidChangeTextDocumentParams &changed) {
    if (!changed.contentChanges.empty())
      workspace.update(changed.textDocument.uri, changed.textDocument.version,
                       changed.contentChanges.back().text);
  }

  void didClose(const DidCloseTextDocumentParams &closed) {
    workspace.close(closed.textDocument.uri);
    publish({closed.textDocument.uri, /*version=*/0});
  }

  void didChangeOnDisk(const NoParams &) { workspace.rereadImports(); }

  void publish(const PublishDiagnosticsParams &diagnostics) {
    transport.notify("textDocument/publishDiagnostics", diagnostics);
  }

  void publishDiagnostics() {
    for (const PublishDiagnosticsParams &diagnostics : workspace.takeDiagnostics())
      publish(diagnostics);
  }

  Workspace workspace;
  JSONTransport transport;
  MessageHandler handler{transport};
  bool isShutDown = false;
};

} // namespace

void serve() {
  // The protocol keeps the stream to itself: whatever else is printed goes to standard error.
  llvm::raw_fd_ostream out(dup(STDOUT_FILENO), /*shouldClose=*/true);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::packaged_task<void()> session([&] { Server(out).run(); });
  llvm::thread(std::optional(frontend::limits::kStackBytes), std::ref(session)).join();
  session.get_future().get();
}

} // namespace mote::lsp
