// Starts `setpoint server`, which does all the work.

const { execFile } = require("node:child_process");
const path = require("node:path");
const { promisify } = require("node:util");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const SETTING = "setpoint.path";
const LANGUAGES = ["yaml", "json", "jsonc", "python", "shellscript", "makefile", "markdown", "restructuredtext"];
const DOCUMENTS = [
  ...LANGUAGES.map((language) => ({ scheme: "file", language })),
  { scheme: "file", pattern: "**/*.{toml,sbatch,slurm,sub,pbs,mdx}" }, // VS Code has no language of its own for these
];

let client;
let lastStep = Promise.resolve();

function executable() {
  const name = vscode.workspace.getConfiguration().get(SETTING) || "setpoint";
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const isPath = path.basename(name) !== name;
  return { command: cwd && isPath ? path.resolve(cwd, name) : name, args: ["server"], options: { cwd } };
}

// Of a server that cannot run, the client would report only that it crashed five times.
async function whyNotRunnable({ command, args, options }) {
  try {
    const trial = promisify(execFile)(command, args, { ...options, timeout: 60_000 });
    trial.child.stdin?.end();
    await trial;
  } catch (error) {
    if (error.code === "ENOENT") return `"${command}" was not found`;
    const cause = error.stderr?.split(/\r?\n/).findLast((line) => /error/i.test(line));
    // A server that works exits with 1 too, since its input ends before `shutdown`.
    if (cause || error.code !== 1) return `"${command} server" failed (${cause ?? error.code ?? error.signal})`;
  }
  return undefined;
}

async function complain(reason) {
  const remedy = `Run pip install ".[editor]" in a clone of setpoint, or set ${SETTING} to the program's path.`;
  if (await vscode.window.showErrorMessage(`${reason}. ${remedy}`, "Open Setting")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", `@id:${SETTING}`);
  }
}

async function stop() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) await running.dispose();
}

async function restart() {
  await stop();
  const server = executable();
  const reason = await whyNotRunnable(server);
  if (reason) {
    complain(reason); // not awaited, since the message may never be closed
    return;
  }
  client = new LanguageClient("setpoint", "setpoint", server, { documentSelector: DOCUMENTS });
  await client.start();
}

// One step at a time, or two quick changes of the setting would leave two servers.
function enqueue(step) {
  lastStep = lastStep.then(step).catch(console.error);
  return lastStep;
}

exports.activate = (context) => {
  const onChange = (change) => change.affectsConfiguration(SETTING) && enqueue(restart);
  context.subscriptions.push(vscode.workspace.onDidChangeConfiguration(onChange));
  return enqueue(restart);
};

exports.deactivate = () => enqueue(stop);
