// Runs a session's cells, one after another, on Node or on Deno.
"use strict";
const { performance } = require("node:perf_hooks");
const process = require("node:process");
const { setImmediate, setTimeout } = require("node:timers/promises");
const { Worker } = require("node:worker_threads");
const cells = require("./cell.cjs");
const channel = require("./channel.cjs");
const failure = require("./failure.cjs");

/** @typedef {import("./channel.cjs").Fields} Fields */

/**
 * Follows what the current cell starts, apart from what earlier cells left running.
 * @typedef {object} Work
 * @property {(reader: Worker) => void} install
 * @property {<T>(file: string, body: () => Promise<T>) => Promise<T>} run begins a cell
 * @property {(withIntervals: boolean) => boolean} isPending whether a script would stay alive for it, servers aside
 * @property {() => void} clearTimers
 * @property {() => void} end
 * @property {() => boolean} [prepareToUnwind] says false if the running code cannot be cut short just now
 */

/**
 * What differs between the runtimes.
 * @typedef {object} Runtime
 * @property {(run: Fields) => unknown} prepare applies a call's packages, files, arguments and input
 * @property {import("./cell.cjs").Load} load
 * @property {Work} work
 */

const now = performance.now.bind(performance);
const maxWaitMs = 3000;
/** A closing handle or a message in flight is pending nowhere, but calls back within this many turns of the loop. */
const quietTurns = 3;

/** Unwinds a cell that called exit. */
class Exit extends Error {}

/** The cell that the host is waiting for. @type {{file: string} | undefined} */
let current;
let count = 0;
/** @type {Work} */
let work;

/**
 * @param {number} code
 * @param {boolean} [busy] work that the cell started goes on
 */
function finish(code, busy = false) {
  if (!current) return;
  current = undefined;
  work.end();
  process.exitCode = 0;
  channel.send("done", { code: String(code & 255), busy: busy ? "1" : "" });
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
  work.clearTimers();
  finish(Number(code ?? process.exitCode ?? 0));
  throw new Exit("the cell exited");
}

function interrupt() {
  // They would wake the cell and let it run on.
  work.clearTimers();
  finish(130);
}

/**
 * Waits for the work that a script would wait for.
 * @param {object} cell
 * @param {number} deadline
 * @param {boolean} withIntervals
 * @returns {Promise<boolean>} whether some of it goes on
 */
async function awaitWork(cell, deadline, withIntervals) {
  const start = now();
  for (let quiet = 0; quiet < quietTurns; quiet++) {
    await setImmediate();
    if (current !== cell) break;
    if (!work.isPending(withIntervals)) continue;
    if (now() >= deadline) return true;
    // Short work is noticed at once, and long work is not slowed by the asking.
    await setTimeout(Math.min(1 + (now() - start) / 20, 10), undefined, { ref: false });
    quiet = -1;
  }
  return false;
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
  const latest = now() + 0.8 * (Number(run.timeout_ms) || Infinity);
  try {
    const { json, called } = await work.run(cell.file, async () => {
      await runtime.prepare(run);
      return cells.evaluate(run, cell.file, workspace, runtime.load);
    });
    const busy = await awaitWork(cell, Math.min(now() + maxWaitMs, latest), !called);
    // A cell that was interrupted may still end, during a later one.
    if (current !== cell) return;
    if (json !== undefined) channel.send("result", { json });
    finish(Number(process.exitCode ?? 0), busy);
  } catch (thrown) {
    if (current === cell) fail(thrown);
  }
}

/**
 * @param {Runtime} runtime
 * @param {string} workspace
 */
function serve(runtime, workspace) {
  const [answered, prepared] = [0, 0].map(() => new Int32Array(new SharedArrayBuffer(4)));
  const reader = new Worker(`${__dirname}/reader-thread.cjs`, { workerData: { answered, prepared }, env: {} });
  reader.on("message", (/** @type {import("./channel.cjs").Message} */ { kind, fields }) => {
    if (kind === "run") return void runCell(runtime, workspace, fields);
    Atomics.add(answered, 0, 1);
    Atomics.notify(answered, 0);
    interrupt();
  });
  // The reader thread calls this in the middle of whatever is running.
  Object.defineProperty(globalThis, Symbol.for("sandpit.prepareToUnwind"), {
    value() {
      if (!work.prepareToUnwind?.()) return;
      Atomics.store(prepared, 0, 1);
      Atomics.notify(prepared, 0);
    },
  });
  // The signal is for the cell's child processes. The reader thread hears of it in order with the calls.
  process.on("SIGINT", () => {});
  process.on("uncaughtException", fail);
  process.on("unhandledRejection", fail);
  process.exit = exit;
  ({ work } = runtime);
  work.install(reader);
  cells.defineLastResult();
}

module.exports = { exit, serve };
