// Runs a session's cells, one after another, on Node or on Deno.
"use strict";
const process = require("node:process");
const { setImmediate, setTimeout } = require("node:timers/promises");
const { Worker } = require("node:worker_threads");
const cells = require("./cell.cjs");
const channel = require("./channel.cjs");
const failure = require("./failure.cjs");
const timers = require("./timers.cjs");

/** @typedef {import("./channel.cjs").Fields} Fields */

/**
 * What differs between the runtimes.
 * @typedef {object} Runtime
 * @property {(run: Fields) => unknown} prepare applies a call's packages, files, arguments and input
 * @property {import("./cell.cjs").Load} load
 */

/** Unwinds a cell that called exit. */
class Exit extends Error {}

/** The cell that the host is waiting for. @type {{file: string} | undefined} */
let current;
let count = 0;

/** @param {number} code */
function finish(code) {
  if (!current) return;
  current = undefined;
  process.exitCode = 0;
  channel.send("done", { code: String(code & 255) });
}

/** @param {unknown} thrown */
function fail(thrown) {
  if (thrown instanceof Exit) return;
  if (current) failure.report(thrown);
  else channel.write(2, `${failure.describe(thrown).details}\n`);
  finish(1);
}

/**
 * Ends the cell and not the process.
 * @param {number | string | null} [code]
 * @returns {never}
 */
function exit(code) {
  finish(Number(code ?? process.exitCode ?? 0));
  throw new Exit("the cell exited");
}

function interrupt() {
  if (current) timers.cancel(current.file);
  finish(130);
}

/**
 * Lets callbacks that are about to come, as of a file read or a short timeout, run within their cell.
 * @param {string} file
 */
async function awaitCallbacks(file) {
  const deadline = Date.now() + 1000;
  await setImmediate();
  while (Date.now() < deadline) {
    const isReading = /FSReq|CloseReq|GetAddrInfo/.test(String(process.getActiveResourcesInfo?.()));
    if (!isReading && !timers.isDue(file, deadline)) return;
    await setTimeout(1);
  }
}

/**
 * @param {Runtime} runtime
 * @param {string} workspace
 * @param {Fields} run
 */
async function runCell(runtime, workspace, run) {
  const extension = /\.\w+$/.exec(run.main ?? "")?.[0];
  const cell = { file: `cell${++count}${extension}` };
  current = cell;
  channel.send("start");
  try {
    await runtime.prepare(run);
    const json = await cells.evaluate(run, cell.file, workspace, runtime.load);
    await awaitCallbacks(cell.file);
    // A cell that was interrupted may still end, during a later one.
    if (current !== cell) return;
    if (json !== undefined) channel.send("result", { json });
    finish(Number(process.exitCode ?? 0));
  } catch (thrown) {
    if (current === cell) fail(thrown);
  }
}

/**
 * @param {Runtime} runtime
 * @param {string} workspace
 */
function serve(runtime, workspace) {
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const reader = new Worker(`${__dirname}/reader-thread.cjs`, { workerData: answered, env: {} });
  reader.on("message", (/** @type {import("./channel.cjs").Message} */ { kind, fields }) => {
    if (kind === "run") return void runCell(runtime, workspace, fields);
    Atomics.add(answered, 0, 1);
    Atomics.notify(answered, 0);
    interrupt();
  });
  // The signal is for the cell's child processes. The reader thread hears of it in order with the calls.
  process.on("SIGINT", () => {});
  process.on("uncaughtException", fail);
  process.on("unhandledRejection", fail);
  process.exit = exit;
  timers.track();
}

module.exports = { exit, serve };
