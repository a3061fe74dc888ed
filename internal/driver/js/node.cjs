// The Node driver: it waits for one program, runs it and reports how it ended.
// Whatever a short CommonJS program does not need is loaded on first use.
"use strict";
const process = require("node:process");
const channel = require("./channel.cjs");
const program = require("./program.cjs");

require("./output.cjs").install();
require("./stack.cjs").install();
if (process.env.HTTPS_PROXY) require("./proxy.cjs").install();
// The driver's flags are not for the program's children.
process.execArgv = [];

const workspace = process.cwd();
/** The program's top level or entry function is waiting for a promise. */
let waiting = false;

function watchEnding() {
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") > 0 || process.hasUncaughtExceptionCaptureCallback()) return;
    require("./failure.cjs").report(error);
    process.exit(1);
  });
  // process.exit ends here, after the program's exit listeners.
  const internals = /** @type {{reallyExit(code: number): void}} */ (/** @type {unknown} */ (process));
  const { reallyExit } = internals;
  internals.reallyExit = (code) => {
    channel.sendExit(code);
    reallyExit.call(process, code);
  };
  process.on("exit", () => {
    // This job runs after every exit listener, and only when the event loop ran dry.
    void Promise.resolve().then(() => {
      if (waiting && !process.exitCode) {
        require("./failure.cjs").report(require("./failure.cjs").unsettled());
        process.exitCode = 13;
      }
      internals.reallyExit(Number(process.exitCode ?? 0));
    });
  });
}

/** @param {import("./channel.cjs").Fields} run */
function start(run) {
  const file = `${workspace}/${run.main}`;
  process.argv = [process.execPath, file, ...channel.list(run.args)];
  if (run.env) require("./environment.cjs").apply(channel.list(run.env), workspace);
  if (run.modules) require("./compiled.cjs").add(run.modules, workspace);
  if (run.spawns) require("./children.cjs").install();
  if (run.dialect) require("./logs.cjs").install();
  const source = run.modules && require("./compiled.cjs").code(file, "plain");
  const entry = run.params || run.uncalled || run.dialect ? require("./entry.cjs") : undefined;
  const plan = entry?.plan(run);

  channel.send("start");
  const holders = program.run(file, { source, asModule: plan?.required, findEntries: Boolean(plan) });
  if (!plan && Array.isArray(holders)) return;
  waiting = true;
  Promise.resolve(holders)
    .then((found) => plan && entry?.call(plan, found))
    // Thrown from a tick, it is an uncaught exception whatever listens for rejections.
    .catch((error) =>
      process.nextTick(() => {
        throw error;
      }),
    )
    .finally(() => (waiting = false));
}

if (process.argv[2] === "session") {
  require("./node-session.cjs").serve(workspace);
} else {
  watchEnding();
  program.compile("", __filename);
  program.scope(program.newModule(__filename));
  channel.send("ready");
  const message = channel.receive();
  if (message) start(message.fields);
}
