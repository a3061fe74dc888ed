// Evaluates one cell of a session, as internal/lang/js/esbuild has rewritten it.
"use strict";
const { Buffer } = require("node:buffer");
const { EventEmitter } = require("node:events");
const { readFileSync } = require("node:fs");
const { dirname } = require("node:path");
const { pathToFileURL } = require("node:url");
const { inspect, types } = require("node:util");
const { runInThisContext } = require("node:vm");
const handler = require("./handler.cjs");
const failure = require("./failure.cjs");
const { encode } = require("./convert.cjs");
const stack = require("./stack.cjs");

/** @typedef {{from: string, type?: string, bindings: Record<string, string>}} Import */
/** @typedef {{code: string, map: string, lines: number[], names: string[], imports: Import[]}} Cell */
/** @typedef {{name: string, main: string, cell: Cell}} Source name is for stacks, and main is the path it was sent as */
/** @typedef {(specifier: string, options?: ImportCallOptions) => Promise<Record<string, unknown>>} Load */

const { parse, stringify } = JSON;
const maxResultBytes = 16 << 20;
const globals = /** @type {Record<string, any>} */ (globalThis);
/** By name. @type {Map<string, Source>} */
const sources = new Map();

/**
 * @param {string} name
 * @param {unknown} value
 * @param {object} [scope]
 */
function define(name, value, scope = globals) {
  Reflect.defineProperty(scope, name, { value, writable: true, enumerable: true, configurable: true });
}

/**
 * @param {Import} statement
 * @param {Load} load
 * @param {boolean} typed a name that is missing may then be a type
 * @param {object} [scope]
 */
async function bind({ from, type, bindings }, load, typed, scope = globals) {
  const namespace = await load(from, type ? { with: { type } } : undefined);
  for (const [local, name] of Object.entries(bindings)) {
    if (name === "*") {
      define(local, namespace, scope);
    } else if (name in namespace) {
      // An accessor keeps the binding live, until a later cell declares the name again.
      const set = (/** @type {unknown} */ value) => define(local, value, scope);
      const get = () => namespace[name];
      Reflect.defineProperty(scope, local, { get, set, enumerable: true, configurable: true });
    } else if (!typed) {
      throw new SyntaxError(`The requested module '${from}' does not provide an export named '${name}'`);
    }
  }
}

/**
 * Gives a final expression as JSON. Looking at a value must neither fail nor use it up.
 * @param {any} value
 */
function show(value) {
  if (value === undefined) return undefined;
  // A server or a timer, as listen and setTimeout return, has only internals to show.
  if (value instanceof EventEmitter || typeof value?.hasRef === "function") {
    return stringify(`[${value.constructor.name}]`);
  }
  if (typeof value === "function" || typeof value === "symbol" || types.isGeneratorObject(value)) {
    return stringify(inspect(value, { depth: 0 }));
  }
  try {
    const json = encode(value);
    if (Buffer.byteLength(json) <= maxResultBytes) return json;
  } catch {
    // A cycle, say, which inspect can show.
  }
  return stringify(inspect(value));
}

/** @type {unknown} */
let lastResult;

/** @param {unknown} value */
function setOwn(value) {
  define("_", value);
}

/** Makes _ the last result, until the program declares or assigns its own. */
function defineLastResult() {
  Reflect.defineProperty(globals, "_", { get: () => lastResult, set: setOwn, configurable: true });
}

/**
 * Runs a cell's top level.
 * @param {Source} source
 * @param {Load} load
 * @param {boolean} asModule keeps a main guard off
 */
async function execute({ name, main, cell }, load, asModule) {
  stack.maps.set(name, cell);
  const body = runInThisContext(cell.code, { filename: name, displayErrors: false });
  const owner = { exports: {} };
  globals.require.main = asModule ? {} : owner;
  const scope = { module: owner, exports: owner.exports, __filename: main, __dirname: dirname(main) };
  for (const [global, value] of Object.entries(scope)) define(global, value);
  for (const statement of cell.imports) await bind(statement, load, name.endsWith(".ts"));
  for (const global of cell.names) define(global, globals[global]);
  const importMeta = { url: pathToFileURL(main).href, filename: main, dirname: dirname(main), main: !asModule };
  return { value: await body(load, importMeta), owner };
}

/**
 * @param {import("./channel.cjs").Fields} run
 * @param {string} name
 * @param {string} workspace
 * @param {Load} load
 * @returns {Promise<{json: string | undefined, called: boolean}>} the result, and whether an entry function gave it
 */
async function evaluate(run, name, workspace, load) {
  const source = { name, main: `${workspace}/${run.main}`, cell: /** @type {Cell} */ (parse(run.cell ?? "")) };
  sources.set(name, source);
  failure.sources.set(name, readFileSync(source.main, "utf8"));
  const plan = handler.plan(run);
  const { value, owner } = await execute(source, load, plan.required);

  const declared = Object.fromEntries(source.cell.names.map((global) => [global, globals[global]]));
  // Params may also be meant for a function of an earlier cell.
  const earlier = plan.required ? [plan.named ? declaredSoFar() : globals] : [];
  const returned = await handler.call(plan, [declared, owner.exports], earlier);
  const result = returned ?? { value, json: show(value) };
  if (result.value !== undefined) lastResult = result.value;
  return { json: result.json, called: Boolean(returned) };
}

function declaredSoFar() {
  const names = [...sources.values()].flatMap(({ cell }) => [
    ...cell.names,
    ...cell.imports.flatMap((each) => Object.keys(each.bindings)),
  ]);
  return Object.fromEntries(names.map((name) => [name, globals[name]]));
}

/**
 * The cell that the calling code means by file. Each cell's __filename is a file that the next one replaces.
 * @param {string} file
 */
function meantBy(file) {
  if (![...sources.values()].some(({ main }) => main === file)) return undefined;
  const calling = stack.callers().map((site) => sources.get(site.getFileName() ?? ""));
  return calling.find(Boolean) ?? [...sources.values()].at(-1);
}

module.exports = { bind, defineLastResult, evaluate, execute, meantBy, sources };
