// What test code calls as it runs: see instrument.go in internal/lang/js/esbuild.
"use strict";
const stack = require("./stack.cjs");

const { then } = Promise.prototype;

/** Thrown by the test code's own call of exit. */
class Ended extends Error {
  /** @param {unknown} code */
  constructor(code) {
    super(`test_code exited with ${code}`);
    this.code = Number(code);
  }
}

const state = {
  /** The name of the test code in stacks. */
  file: "",
  /** The assertions that have run, by their numbers. @type {boolean[]} */
  ran: [],
  /** The async functions and chains of promises that assert and have not ended. */
  pending: 0,
  /** Both sides of the current assertion's comparison, if that is false. @type {[unknown, unknown] | undefined} */
  compared: undefined,
  /** Hears of an error that the test code may go on to catch. @type {(error: unknown) => void} */
  onFailure: () => {},
  /** Hears that pending has fallen. */
  onProgress: () => {},
};

/** @param {any} error */
function isAssertion(error) {
  return (
    error?.name === "AssertionError" ||
    Boolean(error?.matcherResult) ||
    error?.constructor?.name === "JestAssertionError"
  );
}

/** The files of the running functions, the nearest first, but for the driver's. */
function callingFiles() {
  const files = stack.callers().map((site) => site.getFileName() ?? "");
  return files.filter((file) => file && !file.includes(__dirname));
}

/** @param {unknown} error */
function fail(error) {
  state.onFailure(error);
  throw error;
}

const checks = Object.freeze({
  /** Its value is spread among an assertion's arguments. @param {number} site */
  ran(site) {
    state.ran[site] = true;
    state.compared = undefined;
    return [];
  },
  /** @type {(left: unknown, operator: string, right: unknown) => boolean} */
  compare(left, operator, right) {
    // oxlint-disable-next-line eqeqeq
    const isEqual = operator.length === 3 ? left === right : left == right;
    const holds = isEqual === (operator[0] === "=");
    state.compared = holds ? undefined : [left, right];
    return holds;
  },
  enter() {
    state.pending++;
  },
  leave() {
    state.pending--;
    state.onProgress();
  },
  /** A failed assertion counts even after main().catch(console.error). @param {unknown} error */
  escaped(error) {
    if (isAssertion(error)) state.onFailure(error);
    return error;
  },
  /** What the solution or assert.throws has called is no test, whatever its name. @param {unknown} error */
  testThrew(error) {
    if (callingFiles()[1] === state.file) state.onFailure(error);
    return error;
  },
  /** Stands between the tests' own test(title, body) and its arguments. @param {any[]} args */
  watch(...args) {
    const [title, body] = args;
    if (args.length !== 2 || typeof title !== "string" || typeof body !== "function") return args;
    /** @this {unknown} @param {unknown[]} given */
    function watched(...given) {
      try {
        const returned = body.apply(this, given);
        return returned instanceof Promise ? then.call(returned, undefined, fail) : returned;
      } catch (error) {
        return fail(error);
      }
    }
    Object.defineProperties(watched, { length: { value: body.length }, toString: { value: () => String(body) } });
    return [title, watched];
  },
  /** @param {unknown} error */
  caught(error) {
    if (error instanceof Ended) throw error;
    state.onFailure(error);
  },
  /** @param {unknown} chain */
  follow(chain) {
    if (!(chain instanceof Promise)) return;
    checks.enter();
    then.call(chain, checks.leave, (error) => {
      state.onFailure(error);
      checks.leave();
    });
  },
});

module.exports = { Ended, callingFiles, checks, isAssertion, state };
