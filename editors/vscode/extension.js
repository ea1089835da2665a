// Starts `promptc lsp` for the files that can belong to a pack. The server ignores those that do not.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const PATTERNS = ["**/{promptc,models}.toml", "**/{components,prompts,variants}/**", "**/tools/*.{yaml,yml,toml}"];

/** @type {LanguageClient | undefined} */
let client;

/** @param {vscode.LogOutputChannel} outputChannel */
async function restartServer(outputChannel) {
  await client?.dispose().catch((error) => outputChannel.warn(String(error)));
  const command = vscode.workspace.getConfiguration("promptc").get("path", "promptc");
  const documentSelector = PATTERNS.map((pattern) => ({ scheme: "file", pattern }));
  client = new LanguageClient("promptc", { command, args: ["lsp"] }, { documentSelector, outputChannel });
  await client.start().catch(() => {
    void vscode.window.showErrorMessage(`Cannot run "${command} lsp". Install promptc, or set promptc.path.`);
  });
}

/** @param {vscode.ExtensionContext} context */
exports.activate = async (context) => {
  const outputChannel = vscode.window.createOutputChannel("promptc", { log: true });
  context.subscriptions.push(
    outputChannel,
    vscode.commands.registerCommand("promptc.restartServer", () => restartServer(outputChannel)),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration("promptc.path")) await restartServer(outputChannel);
    }),
  );
  await restartServer(outputChannel);
};

exports.deactivate = () => client?.dispose();
