// What test code calls as it runs: see instrument.go in internal/lang/js/esbuild.
"use strict";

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
  /** How many assertions have run. */
  ran: 0,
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

const checks = Object.freeze({
  /** Its value is spread among an assertion's arguments. */
  ran() {
    state.ran++;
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

module.exports = { Ended, checks, isAssertion, state };
