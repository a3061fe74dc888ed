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
  const url = pathToFileURL(file).href;
  const plan = handler.plan(run);
  if (run.dialect) require("./logs.cjs").install();
  if (run.cell) return runBody(run, file, packages);
  handler.watchIntervals(plan);
  const owner = { exports: {} };
  if (/\brequire\b|\bexports\b|__dirname|__filename/.test(fs.readFileSync(file, "utf8"))) {
    const own = Object.assign(imports.makeRequire(file), { main: plan.required ? {} : owner });
    const scope = { require: own, module: owner, exports: owner.exports, __filename: file, __dirname: workspace };
    Object.assign(globalThis, scope);
  }
  channel.send("start");

  // The program imports a module that imports it back. That one runs first, and
  // reaches import.meta through a hoisted function, so that no line or column moves.
  const before = imports.writeModule(`import { sandpit$meta } from ${JSON.stringify(url)};
    sandpit$meta().main = ${!plan.required}; globalThis[Symbol.for("sandpit.loaded")]();`);
  const trailer = `\n;import ${JSON.stringify(before)}; export function sandpit$meta() { return import.meta }
    export const sandpit$entries = ${handler.declared};`;
  const restore = await imports.substitute([file, ...sources], packages, trailer);
  Object.defineProperty(globalThis, Symbol.for("sandpit.loaded"), { value: restore });
  const namespace = await import(url).finally(restore);
  // Deno sent this event when the driver had loaded.
  dispatchEvent(new Event("load"));
  await handler.sendResult(plan, [namespace.sandpit$entries, namespace, owner.exports]);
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
