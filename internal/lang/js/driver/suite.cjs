// Collects the tests that code declares as for node:test, jest, vitest, mocha or Deno, and runs one of them.
"use strict";
const assert = require("node:assert");
const { format, inspect } = require("node:util");
const { Failure } = require("./failure.cjs");

/** @typedef {"before" | "beforeEach" | "afterEach" | "after"} Hook */
/**
 * With takesContext, as in node:test, done is the second argument.
 * @typedef {{body: Function, takesContext: boolean}} Step
 */
/** @typedef {{names: string[], hooks: Record<Hook, Step[]>, parent?: Group}} Group */
/** @typedef {Step & {group: Group}} Test */

/** By their names, in order. @type {Map<string, Test>} */
const tests = new Map();
/** What async describe functions have returned. @type {unknown[]} */
const declaring = [];

/** @type {(names: string[], parent?: Group) => Group} */
const newGroup = (names, parent) => ({
  names,
  parent,
  hooks: { before: [], beforeEach: [], afterEach: [], after: [] },
});
const root = newGroup([]);
let current = root;
/** Once a test runs, a test that it declares is part of it. @type {Promise<unknown>[] | undefined} */
let subtests;

/** Reads (name?, options?, body?) in any of the frameworks' orders. @param {any[]} args */
function read(args) {
  const options = args.find((each) => typeof each === "object" && each) ?? {};
  const body = args.find((each, at) => typeof each === "function" && (at > 0 || args.length === 1)) ?? options.fn;
  const title = typeof args[0] === "string" ? args[0] : (args[0]?.name ?? "");
  const isSkipped = !body || Boolean(options.skip || options.todo || options.ignore);
  return { title: String(title).replace(/\s+/g, " ").trim(), body, isSkipped };
}

/** @type {Map<string, number>} */
const repeats = new Map();

/**
 * @param {string} title
 * @param {Step} step
 */
function add(title, step) {
  const wanted = [...current.names, title || "test"].join(" > ");
  let name = wanted;
  while (tests.has(name)) {
    repeats.set(wanted, (repeats.get(wanted) ?? 1) + 1);
    name = `${wanted} (${repeats.get(wanted)})`;
  }
  tests.set(name, { ...step, group: current });
}

/**
 * Fills in a title of test.each.
 * @param {string} title
 * @param {any[]} row
 * @param {number} index
 */
function fill(title, row, index) {
  const rest = [...row];
  return title
    .replace(/%([sdifjop#%])/g, (mark, kind) => {
      if (kind === "#" || kind === "%") return kind === "#" ? String(index) : "%";
      return kind === "p" ? inspect(rest.shift()) : format(mark, rest.shift());
    })
    .replace(/\$(\w+)/g, (mark, key) => (key in Object(row[0]) ? inspect(row[0][key]) : mark));
}

/** The rows of test.each: an array, or a template with a heading. @param {any[]} args */
function rows([table, ...cells]) {
  if (!table.raw) return /** @type {any[]} */ (table).map((row) => (Array.isArray(row) ? row : [row]));
  const keys = String(table[0])
    .split("|")
    .map((key) => key.trim());
  return Array.from({ length: cells.length / keys.length }, (_, row) => [
    Object.fromEntries(keys.map((key, column) => [key, cells[row * keys.length + column]])),
  ]);
}

/**
 * Adds skip, each and the like. only selects nothing, since every test counts.
 * @param {(...args: any[]) => unknown} declare
 */
function withVariants(declare) {
  const skip = Object.assign(() => {}, { each: () => () => {} });
  const each =
    (/** @type {any[]} */ ...table) =>
    (/** @type {string} */ title, /** @type {Function} */ body) =>
      rows(table).forEach((row, at) => {
        const withDone = (/** @type {unknown} */ done) => body(...row, done);
        declare(fill(title, row, at), body.length > row.length ? withDone : () => body(...row));
      });
  const skipIf = (/** @type {unknown} */ condition) => (condition ? skip : declare);
  return Object.assign(declare, { each, skip, skipIf, todo: skip, ignore: skip, only: declare, concurrent: declare });
}

/** What mocha gives as this. */
const mochaContext = { timeout() {}, slow() {}, retries() {}, skip: refuseSkip };

function refuseSkip() {
  throw new Failure("the test was skipped as it ran");
}

/** The functions that test code is given. @param {boolean} takesContext */
function api(takesContext) {
  const test = withVariants((...args) => {
    const { title, body, isSkipped } = read(args);
    if (subtests) return runSubtest(args);
    if (!isSkipped) add(title, { body, takesContext });
    return Promise.resolve();
  });
  const describe = withVariants((...args) => {
    const { title, body, isSkipped } = read(args);
    const outer = current;
    current = newGroup([...outer.names, title], outer);
    try {
      if (!isSkipped) declaring.push(body.call(mochaContext));
    } finally {
      current = outer;
    }
  });
  const [before, beforeEach, afterEach, after] = /** @type {Hook[]} */ (Object.keys(root.hooks)).map(
    (hook) =>
      (/** @type {unknown[]} */ ...args) =>
        void current.hooks[hook].push({
          body: /** @type {Function} */ (args.find((each) => typeof each === "function")),
          takesContext,
        }),
  );
  const hooks = { before, beforeAll: before, beforeEach, afterEach, after, afterAll: after };
  const skipped = { xit: test.skip, xtest: test.skip, xdescribe: describe.skip };
  return { test, it: test, describe, suite: describe, context: describe, ...hooks, ...skipped };
}

/** @param {any[]} args */
function runSubtest(args) {
  const { body, isSkipped } = read(args);
  const running = isSkipped ? Promise.resolve() : perform({ body, takesContext: true });
  subtests?.push(running);
  return running;
}

/** What node:test and Deno give as the first argument. @param {Function[]} cleanUps */
function newContext(cleanUps) {
  /** @type {Record<string, Function[]>} */
  const hooks = { beforeEach: [], afterEach: [] };
  async function test(/** @type {any[]} */ ...args) {
    for (const hook of hooks.beforeEach) await hook(context);
    await runSubtest(args);
    for (const hook of hooks.afterEach) await hook(context);
  }
  const context = {
    assert,
    test,
    step: test,
    skip: refuseSkip,
    todo: refuseSkip,
    plan() {},
    diagnostic: console.log,
    before: (/** @type {Function} */ hook) => hook(context),
    beforeEach: (/** @type {Function} */ hook) => hooks.beforeEach.push(hook),
    afterEach: (/** @type {Function} */ hook) => hooks.afterEach.push(hook),
    after: (/** @type {Function} */ hook) => cleanUps.push(hook),
    get mock() {
      cleanUps.push(() => require("node:test").mock.reset());
      return require("node:test").mock;
    },
  };
  return context;
}

/** Runs a test or a hook to its end. @param {Step} step */
async function perform({ body, takesContext }) {
  /** @type {Function[]} */
  const cleanUps = [];
  const args = takesContext ? [newContext(cleanUps)] : [];
  let returned;
  if (body.length > args.length) {
    await new Promise((resolve, reject) => {
      const done = (/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined));
      returned = body.call(mochaContext, ...args, Object.assign(done, newContext(cleanUps), { fail: reject }));
      // With a promise, the argument was meant as a context.
      if (returned instanceof Promise && !/\bdone\b/.test(String(body))) returned.then(resolve, reject);
    });
  } else {
    returned = body.call(mochaContext, ...args);
  }
  if (typeof (await returned)?.next === "function")
    throw new Failure("a test that yields never runs; make it a plain function");
  for (const cleanUp of cleanUps) await cleanUp();
}

/** Those of an outer group come first before a test, and last after it. @type {(group: Group, hook: Hook) => Step[]} */
function hooksOf({ hooks, parent }, hook) {
  const outer = parent ? hooksOf(parent, hook) : [];
  return hook.startsWith("before") ? [...outer, ...hooks[hook]] : [...hooks[hook], ...outer];
}

/** Runs a test with the hooks of its groups. @param {Test} test */
async function run(test) {
  subtests = [];
  const { group } = test;
  for (const step of [...hooksOf(group, "before"), ...hooksOf(group, "beforeEach"), test]) await perform(step);
  for (const running of subtests) await running;
  for (const step of [...hooksOf(group, "afterEach"), ...hooksOf(group, "after")]) await perform(step);
}

module.exports = { add, api, declaring, run, tests };
