// The Node driver: it waits for one program, runs it and reports how it ended.
// Whatever a short CommonJS program does not need is loaded on first use.
"use strict";
const process = require("node:process");
const channel = require("./channel.cjs");
const ending = require("./ending.cjs");
const program = require("./program.cjs");

require("./output.cjs").install();
require("./stack.cjs").install();
if (process.env.HTTPS_PROXY) require("./proxy.cjs");
// The driver's flags are not for the program's children.
process.execArgv = [];

const workspace = process.cwd();

/** @param {import("./channel.cjs").Fields} run */
function start(run) {
  const file = `${workspace}/${run.main}`;
  process.argv = [process.execPath, file, ...channel.list(run.args)];
  if (run.env) require("./environment.cjs").applyToNode(channel.list(run.env), workspace);
  if (run.modules) require("./compiled.cjs").add(run.modules, workspace);
  if (run.spawns) require("./children.cjs").install();
  if (run.dialect) require("./logs.cjs").install();
  const source = run.modules && require("./compiled.cjs").code(file, "plain");
  const entry = run.params || run.uncalled || run.dialect ? require("./entry.cjs") : undefined;
  const plan = entry?.plan(run);

  channel.send("start");
  const holders = program.run(file, { source, asModule: plan?.required, findEntries: Boolean(plan) });
  if (!plan && Array.isArray(holders)) return;
  ending.follow(Promise.resolve(holders).then((found) => plan && entry?.answer(plan, found)));
}

if (process.argv[2] === "session") {
  require("./node-session.cjs").serve(workspace);
} else {
  ending.watch();
  ending.reportEarly();
  program.compile("", __filename);
  program.scope(program.newModule(__filename));
  channel.send("ready");
  const message = channel.receive();
  if (message) start(message.fields);
}
