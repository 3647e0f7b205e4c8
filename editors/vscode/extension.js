// Connects VS Code to `mote lsp`.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const server = { command: workspace.getConfiguration("mote").get("path"), args: ["lsp"] };
  const fileEvents = workspace.createFileSystemWatcher("**/*.mote");
  context.subscriptions.push(fileEvents);
  client = new LanguageClient("mote", "Mote", server, {
    documentSelector: [{ scheme: "file", language: "mote" }],
    synchronize: { fileEvents },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
