// The files through which the host names a test and learns how it ended: see internal/lang/harness/report.go.
"use strict";
const { Buffer } = require("node:buffer");
const { openSync, readFileSync, unlinkSync, writeSync } = require("node:fs");
const { inspect } = require("node:util");
const { Ended, isAssertion, state } = require("./checks.cjs");
const failure = require("./failure.cjs");

const { process, Deno } = /** @type {any} */ (globalThis);
const exit = Deno ? Deno.exit : process.reallyExit;
const encode = Buffer.from.bind(Buffer);
const longest = 160;

/** Reads the host's request, and leaves none of it for the solution. @param {string} workspace */
function open(workspace) {
  const [token, chosen] = readFileSync(`${workspace}/.sandpit-test`, "utf8").split("\n");
  unlinkSync(`${workspace}/.sandpit-test`);
  let isSent = false;
  if (Deno)
    /** @type {any} */ (globalThis).addEventListener(
      "unload",
      (/** @type {Event} */ event) => isSent && event.stopImmediatePropagation(),
    );

  /**
   * Ends at once, since an exit listener could read the token from the report and write another.
   * @param {"passed" | "failed" | "error" | "loaded"} outcome
   * @param {string[]} tests
   * @param {string} message
   */
  function send(outcome, tests, message) {
    let text = `${token}\n${outcome}\n`;
    for (let at = 0; at < tests.length; at++) text += `test ${tests[at]}\n`;
    process.removeAllListeners("exit");
    isSent = true;
    try {
      writeSync(openSync(`${workspace}/.sandpit-test-report`, "wx"), encode(`${text}\n${message}`));
    } finally {
      exit(outcome === "passed" || outcome === "loaded" ? 0 : 1);
    }
  }
  return { chosen, send };
}

/** @type {(text: string, size?: number) => string} */
function cut(text, size = longest) {
  const line = text
    .slice(0, 8 * size)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > size ? `${line.slice(0, size)}...` : line;
}

/** Long values are shown from shortly before they part. @param {unknown[]} values */
function show(values) {
  const options = { breakLength: Infinity, compact: true, depth: 8, maxArrayLength: 10000, customInspect: false };
  const [left, right] = values.map((value) => inspect(value, options));
  let shared = 0;
  while (shared < left.length && left[shared] === right[shared]) shared++;
  const isLong = shared > longest / 2 && Math.max(left.length, right.length) > longest;
  return [left, right].map((text) => cut(isLong ? `...${text.slice(shared - longest / 4)}` : text));
}

/** @param {any} error */
function explain(error) {
  if (error instanceof Ended) return [error.message];
  if (!isAssertion(error)) return [failure.describe(error).message];
  const own = error.generatedMessage ? "" : String(error.message);
  if (state.compared) {
    const [left, right] = show(state.compared);
    return [`left is ${left}, right is ${right}`, own === "console.assert failed" ? "" : own];
  }
  if (!/equal/i.test(error.operator) && !/^[!=]=$/.test(error.operator)) return [String(error.message)];
  const [left, right] = show([error.actual, error.expected]);
  return [
    error.operator === "==" && error.expected === true ? `the value is ${left}` : `left is ${left}, right is ${right}`,
    own,
  ];
}

/** @param {any} error */
function framesOf(error) {
  return String(error?.stack ?? "")
    .split("\n    at ")
    .slice(1);
}

/** The line of a frame in the file of that name, or NaN. @type {(frame: string | undefined, name: string) => number} */
const lineOf = (frame, name) => Number(frame?.split(`${name}:`)[1]?.split(":")[0]);

/**
 * Says whether the test code threw error itself, and not within the solution.
 * @type {(error: unknown, name: string, text: string) => boolean}
 */
function isOwn(error, name, text) {
  const frames = framesOf(error);
  const line = text.split("\n")[lineOf(frames[0], name) - 1] ?? "";
  return /\bthrow new\b/.test(line) && !frames.some((frame) => /\bmain\.[jt]s:/.test(frame));
}

/**
 * Says in one line what went wrong, and where in the test code.
 * @param {any} error
 * @param {string} name the test code's, in stacks
 * @param {string} text its source
 */
function describe(error, name, text) {
  const line = framesOf(error)
    .map((frame) => lineOf(frame, name))
    .find(Boolean);
  const place = line ? [`line ${line} of test_code`, cut(text.split("\n")[line - 1] ?? "")] : [];
  return [...place, ...explain(error).map((part) => cut(part, 3 * longest))].filter(Boolean).join(": ");
}

module.exports = { describe, isOwn, open };
