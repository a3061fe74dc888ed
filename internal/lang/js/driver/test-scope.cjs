// The names and modules that test code sees: the solution's, a test framework's and its own.
"use strict";
const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const { Ended, callingFiles, checks, state } = require("./checks.cjs");
const guard = require("./guard.cjs");
const suite = require("./suite.cjs");

/** @typedef {import("./cell.cjs").Load} Load */
/** @typedef {Record<string, any>} Names */

const globals = /** @type {Names} */ (globalThis);

/** @param {unknown} code */
function exit(code) {
  throw new Ended(code ?? process.exitCode ?? 0);
}

/**
 * @param {object} real
 * @param {Names} replaced
 */
function replacing(real, replaced) {
  return new Proxy(
    {},
    {
      get: (_, name) => (Object.hasOwn(replaced, name) ? replaced[String(name)] : Reflect.get(real, name)),
      set: (_, name, value) => Reflect.set(real, name, value),
      has: (_, name) => name in real,
    },
  );
}

/**
 * Loads expect and jest.fn. It is called before the solution can get at them.
 * @param {{expect?: string, mock?: string}} packages
 * @param {Load} load
 */
async function loadLibraries({ expect, mock }, load) {
  /** @type {Names} */
  const names = {};
  if (expect) {
    const real = /** @type {Function} */ ((await load(expect)).expect);
    const matchers = globals[/** @type {any} */ (Symbol.for("$$jest-matchers-object"))]?.matchers;
    if (matchers) guard.protect("expect", matchers);
    names.expect = new Proxy(real, {
      apply(_, self, args) {
        // jest would let such a value decide what it equals.
        if (typeof args[0]?.asymmetricMatch === "function") assert.fail("the value has its own asymmetricMatch");
        return Reflect.apply(real, self, args);
      },
    });
  }
  if (mock) {
    const mocker = new /** @type {any} */ ((await load(mock)).ModuleMocker)(globalThis);
    const methods = ["fn", "spyOn", "clearAllMocks", "resetAllMocks", "restoreAllMocks"];
    names.jest = { setTimeout() {}, ...Object.fromEntries(methods.map((name) => [name, mocker[name].bind(mocker)])) };
    names.vi = names.jest;
  }
  return names;
}

/**
 * Has a failure of the tests' console.assert noted. The code goes on, as it does after the real one.
 * @param {(file: string) => boolean} isTests
 */
function watchConsoleAssert(isTests) {
  const real = console.assert;
  console.assert = function consoleAssert(/** @type {unknown} */ holds, /** @type {any[]} */ ...words) {
    if (holds) return;
    const caller = callingFiles().find((file) => !/^(node|ext):/.test(file));
    if (caller && !isTests(caller)) return real(false, ...words);
    const message = require("node:util").format(...words) || "console.assert failed";
    state.onFailure(new assert.AssertionError({ message, stackStartFn: consoleAssert }));
  };
}

/**
 * @typedef {object} Parts
 * @property {string} file the test code's
 * @property {string} text its source
 * @property {string} main the solution's file
 * @property {Names} solution its names
 * @property {unknown} exported what it exports, if it is CommonJS
 * @property {Names} libraries
 * @property {string} entry
 * @property {Load} load
 * @property {(specifier: string) => unknown} require
 */

/** Gives the object that stands for the test code's globals, and what stands for its import(). @param {Parts} parts */
function create({ file, text, main, solution, exported, libraries, entry, load, require: realRequire }) {
  const framework = { ...suite.api(false), ...libraries };
  const nodeTest = suite.api(true);
  const ownProcess = replacing(process, { exit });
  const asModule = new Proxy(Object(exported), {
    get: (target, name) => (name in target ? target[name] : solution[String(name)]),
  });

  /** Gives the module that the driver stands in for, if it is one. @param {string} specifier */
  function provide(specifier) {
    if (/^(node:)?assert$/.test(specifier)) return assert;
    if (/^(node:)?assert\/strict$/.test(specifier)) return assert.strict;
    if (/^(node:)?process$/.test(specifier)) return ownProcess;
    if (/^(vitest|mocha|@jest\/globals|bun:test)$/.test(specifier)) return { ...framework, assert };
    if (specifier === "node:test") {
      return Object.defineProperty(Object.assign(nodeTest.test, nodeTest), "mock", {
        get: () => require("node:test").mock,
        enumerable: /\bmock\b/.test(text),
        configurable: true,
      });
    }
    const stem = /^(?:\.\/)?(solution|main)(?:\.[cm]?[jt]s)?$/.exec(specifier)?.[1];
    const others = fs.readdirSync(path.dirname(main)).filter((name) => name !== path.basename(main));
    return stem && !others.some((name) => path.parse(name).name === stem) ? asModule : undefined;
  }

  const owner = { exports: {} };
  const ownRequire = (/** @type {string} */ specifier) => provide(specifier) ?? realRequire(specifier);
  /** @type {Names} */
  const scope = Object.assign(Object.create(null), framework, { assert, process: ownProcess, sandpit$checks: checks });
  Object.assign(scope, { require: Object.assign(ownRequire, realRequire, { main: owner }), module: owner });
  Object.assign(scope, { exports: owner.exports, __filename: file, __dirname: path.dirname(file) });
  if (globals.Deno) scope.Deno = replacing(globals.Deno, { exit, test: nodeTest.test });

  const declaresTests = /\b(describe|it|test)(\.\w+)*\(\s*(["'`]).*\3\s*,\s*(async\b|function\b|\(.*=>|\w+\s*=>)/.test(
    text,
  );
  for (const name of Object.keys(solution)) {
    // A task may be to write a function called describe.
    const isTaken =
      name in framework && name !== "expect" ? declaresTests : name in scope || guard.globals.includes(name);
    if (isTaken && name !== entry) continue;
    const set = (/** @type {unknown} */ value) => void (solution[name] = value);
    Object.defineProperty(scope, name, { get: () => solution[name], set, configurable: true });
  }

  /** @type {Load} */
  async function ownLoad(specifier, options) {
    const module = provide(specifier);
    if (!module) return load(specifier, options);
    if (module === asModule) return { default: asModule, ...solution, ...asModule };
    return module === ownProcess ? { ...process, exit, default: module } : { ...module, default: module };
  }
  return { scope, load: ownLoad };
}

/**
 * Lets the solution use a name that the test code declares. It cannot replace a function that way.
 * @param {Names} scope
 * @param {string} name
 */
function share(scope, name) {
  if (name in globals) return;
  const set = (/** @type {unknown} */ value) => typeof scope[name] === "function" || (scope[name] = value);
  Object.defineProperty(globals, name, { get: () => scope[name], set, configurable: true });
}

module.exports = { create, loadLibraries, share, watchConsoleAssert };
