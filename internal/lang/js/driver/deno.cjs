// The Deno driver: it waits for one program, runs it and reports how it ended.
// README.md has the layers.
"use strict";
const fs = require("node:fs");
const process = require("node:process");
const { pathToFileURL } = require("node:url");
const channel = require("./channel.cjs");
const imports = require("./deno-imports.cjs");
const shutdown = require("./shutdown.cjs");
const handler = require("./handler.cjs");
const environment = require("./environment.cjs");

const { Deno, dispatchEvent } = /** @type {any} */ (globalThis);
const workspace = process.cwd();

/** Applies a call's variables, packages and arguments. @param {import("./channel.cjs").Fields} run */
function prepare(run) {
  const file = `${workspace}/${run.main}`;
  const args = channel.list(run.args);
  environment.applyToDeno(channel.list(run.env));
  process.argv = [process.execPath, file, ...args];
  Object.defineProperties(Deno, { args: { value: args }, mainModule: { value: pathToFileURL(file).href } });
  const sources = channel.list(run.sources).map((name) => `${workspace}/${name}`);
  return { file, sources, packages: /** @type {string[]} */ (JSON.parse(run.packages ?? "[]")) };
}

/**
 * Runs a program with a top-level return, whose value is its result.
 * @param {import("./channel.cjs").Fields} run
 * @param {string} file
 * @param {string[]} packages
 */
async function runBody(run, file, packages) {
  channel.send("start");
  Object.assign(globalThis, { require: imports.makeRequire(file), params: handler.plan(run).params });
  await imports.preload(fs.readFileSync(file, "utf8"), packages);
  const load = async (/** @type {string} */ specifier) => import(await imports.withNames(specifier));
  const { json } = await require("./cell.cjs").evaluate({ main: run.main, cell: run.cell }, file, workspace, load);
  channel.send("result", { json: json ?? "null" });
}

/** @param {import("./channel.cjs").Fields} run */
async function start(run) {
  const { file, sources, packages } = prepare(run);
  const plan = handler.plan(run);
  if (run.dialect) require("./logs.cjs").install();
  if (run.cell) return runBody(run, file, packages);
  if (run.tests) return startTests(run, file, sources, packages);
  handler.watchIntervals(plan);
  channel.send("start");
  await handler.sendResult(plan, await loadMain(run, [file, ...sources], packages, plan.required));
}

/**
 * @param {import("./channel.cjs").Fields} run
 * @param {string} file
 * @param {string[]} sources
 * @param {string[]} packages
 */
async function startTests(run, file, sources, packages) {
  const text = fs.readFileSync(`${workspace}/${run.tests}`, "utf8");
  const perform = require("./tests.cjs").prepare(run, workspace);
  channel.send("start");
  await imports.preload(text, packages);
  /** @type {import("./cell.cjs").Load} */
  const load = async (specifier, options) =>
    import(
      /^[./]/.test(specifier) ? new URL(specifier, pathToFileURL(file)).href : await imports.withNames(specifier),
      options
    );
  const loadSolution = () => loadMain(run, [file, ...sources], packages, true);
  await perform({ loadSolution, load, require: imports.makeRequire(file) });
}

/**
 * @param {import("./channel.cjs").Fields} run
 * @param {string[]} files the main file first
 * @param {string[]} packages
 * @param {boolean} asModule keeps a main guard off
 * @returns {Promise<unknown[]>} the objects that may hold an entry function
 */
async function loadMain(run, files, packages, asModule) {
  const [file] = files;
  const url = pathToFileURL(file).href;
  const owner = { exports: {} };
  if (/\brequire\b|\bexports\b|__dirname|__filename/.test(fs.readFileSync(file, "utf8"))) {
    const own = Object.assign(imports.makeRequire(file), { main: asModule ? {} : owner });
    const scope = { require: own, module: owner, exports: owner.exports, __filename: file, __dirname: workspace };
    Object.assign(globalThis, scope);
  }

  // The program imports a module that imports it back. That one runs first, and
  // reaches import.meta through a hoisted function, so that no line or column moves.
  const before = imports.writeModule(`import { sandpit$meta } from ${JSON.stringify(url)};
    sandpit$meta().main = ${!asModule}; globalThis[Symbol.for("sandpit.loaded")]();`);
  const trailer = `\n;import ${JSON.stringify(before)}; export function sandpit$meta() { return import.meta }
    export const sandpit$entries = ${handler.declared(run)};`;
  const restore = await imports.substitute(files, packages, trailer);
  Object.defineProperty(globalThis, Symbol.for("sandpit.loaded"), { value: restore });
  const namespace = await import(url).finally(restore);
  // Deno sent this event when the driver had loaded.
  dispatchEvent(new Event("load"));
  return [namespace.sandpit$entries, namespace, owner.exports];
}

channel.reopen();
require("./stack.cjs").install();
if (Deno.args[0] === "session") {
  require("./deno-session.cjs").serve(workspace, prepare);
} else {
  shutdown.reportUncaught();
  channel.send("ready");
  const message = channel.receive();
  if (message) shutdown.follow(start(message.fields));
}
