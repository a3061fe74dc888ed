// The Node driver: it waits for one program, runs it and reports how it ended.
// README.md has the layers.
"use strict";
const { readFileSync } = require("node:fs");

const main = /** @type {any} */ (module);
const requireBuiltIn = main.require.bind(main);

/**
 * Stands in for require in the driver's files. Their names need no resolving, which is a twentieth of a start.
 * @param {string} name
 */
function requireOwn(name) {
  if (!name.startsWith("./")) return requireBuiltIn(name);
  const filename = __dirname + name.slice(1);
  const known = require.cache[filename];
  if (known) return known.exports;
  const own = new main.constructor(filename);
  require.cache[filename] = Object.assign(own, { filename, require: requireOwn });
  try {
    own._compile(readFileSync(filename, "utf8"), filename, "commonjs");
    own.loaded = true;
  } finally {
    if (!own.loaded) delete require.cache[filename];
  }
  return own.exports;
}
main.require = requireOwn;

require("./v8-options.cjs").reset();
const process = require("node:process");
const channel = require("./channel.cjs");
const shutdown = require("./shutdown.cjs");
const program = require("./program.cjs");

require("./output.cjs").install();
require("./stack.cjs").install();
if (process.env.HTTPS_PROXY) require("./proxy.cjs");
// The driver's flags are not for the program's children.
process.execArgv = [];

const workspace = process.cwd();
const esm = () => require("./esm.cjs");

/** @param {import("./channel.cjs").Fields} run */
function start(run) {
  const file = `${workspace}/${run.main}`;
  process.argv = [process.execPath, file, ...channel.list(run.args)];
  if (run.env) require("./environment.cjs").applyToNode(channel.list(run.env), workspace, false);
  if (run.modules) require("./compiled.cjs").add(JSON.parse(run.modules), workspace);
  if (run.spawns) require("./children.cjs").install();
  if (run.dialect) require("./logs.cjs").install();
  const source = run.modules && require("./compiled.cjs").code(file, "plain");
  if (run.tests) return startTests(run, file, source);
  const handler =
    run.params || run.uncalled || run.dialect || run.entry || run.call ? require("./handler.cjs") : undefined;
  const plan = handler?.plan(run);
  if (plan) handler?.watchIntervals(plan);

  channel.send("start");
  const holders = program.run(file, esm, { source, asModule: plan?.required, declared: handler?.declared(run) });
  if (!plan && Array.isArray(holders)) return;
  shutdown.follow(Promise.resolve(holders).then((found) => plan && handler?.sendResult(plan, found)));
}

/**
 * @param {import("./channel.cjs").Fields} run
 * @param {string} file
 * @param {string} [source]
 */
function startTests(run, file, source) {
  const perform = require("./tests.cjs").prepare(run, workspace);
  const declared = require("./handler.cjs").declared(run);
  const loadSolution = () => program.run(file, esm, { source, asModule: true, declared });
  const load = (/** @type {string} */ specifier) => esm().loadNamespace(specifier, file);
  channel.send("start");
  shutdown.follow(perform({ loadSolution, load, require: program.Module.createRequire(file) }));
}

if (process.argv[2] === "session") {
  require("./node-session.cjs").serve(workspace);
} else {
  shutdown.reportUncaught();
  shutdown.sendExitEarly();
  // A warm-up.
  require("./patches.cjs");
  program.compile("", __filename, esm);
  program.scope(program.newModule(__filename));
  channel.send("ready");
  const message = channel.receive();
  if (message) start(message.fields);
}
