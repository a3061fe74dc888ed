// Evaluates one cell of a session, as internal/lang/js/esbuild has rewritten it.
"use strict";
const { Buffer } = require("node:buffer");
const { EventEmitter } = require("node:events");
const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const { inspect, types } = require("node:util");
const { runInThisContext } = require("node:vm");
const handler = require("./handler.cjs");
const failure = require("./failure.cjs");
const { encode } = require("./convert.cjs");
const stack = require("./stack.cjs");

/** @typedef {{from: string, type?: string, bindings: Record<string, string>}} Import */
/** @typedef {{code: string, map: string, lines: number[], names: string[], imports: Import[]}} Cell */
/** @typedef {(specifier: string, options?: ImportCallOptions) => Promise<Record<string, unknown>>} Load */

const { parse, stringify } = JSON;
const maxResultBytes = 16 << 20;
const globals = /** @type {Record<string, any>} */ (globalThis);

/**
 * @param {string} name
 * @param {unknown} value
 */
function define(name, value) {
  Reflect.defineProperty(globals, name, { value, writable: true, enumerable: true, configurable: true });
}

/**
 * @param {Import} statement
 * @param {Load} load
 * @param {boolean} typed a name that is missing may then be a type
 */
async function bind({ from, type, bindings }, load, typed) {
  const namespace = await load(from, type ? { with: { type } } : undefined);
  for (const [local, name] of Object.entries(bindings)) {
    if (name === "*") {
      define(local, namespace);
    } else if (name in namespace) {
      // An accessor keeps the binding live, until a later cell declares the name again.
      const set = (/** @type {unknown} */ value) => define(local, value);
      const get = () => namespace[name];
      Reflect.defineProperty(globals, local, { get, set, enumerable: true, configurable: true });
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

/**
 * @param {import("./channel.cjs").Fields} run
 * @param {string} filename
 * @param {string} workspace
 * @param {Load} load
 * @returns {Promise<string | undefined>} the result, as JSON
 */
async function evaluate(run, filename, workspace, load) {
  const cell = /** @type {Cell} */ (parse(run.cell ?? ""));
  const main = `${workspace}/${run.main}`;
  stack.maps.set(filename, cell);
  failure.sources.set(filename, readFileSync(main, "utf8"));
  const body = runInThisContext(cell.code, { filename, displayErrors: false });
  const plan = handler.plan(run);

  const owner = { exports: {} };
  globals.require.main = plan.required ? {} : owner;
  const scope = { module: owner, exports: owner.exports, __filename: main, __dirname: workspace };
  for (const [name, value] of Object.entries(scope)) define(name, value);
  for (const statement of cell.imports) await bind(statement, load, filename.endsWith(".ts"));
  for (const name of cell.names) define(name, globals[name]);
  const importMeta = { url: pathToFileURL(main).href, filename: main, dirname: workspace, main: !plan.required };
  const value = await body(load, importMeta);

  const declared = Object.fromEntries(cell.names.map((name) => [name, globals[name]]));
  // Params may also be meant for a function of an earlier cell.
  const earlier = plan.required ? [globals] : [];
  const json = await handler.call(plan, [declared, owner.exports], earlier);
  return json ?? show(value);
}

module.exports = { evaluate };
