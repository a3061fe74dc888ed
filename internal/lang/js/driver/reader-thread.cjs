// A session's second thread. It reads the host, so that an interrupt is heard
// even while the main thread is in a loop that never yields.
"use strict";
const { parentPort, workerData } = require("node:worker_threads");
const channel = require("./channel.cjs");

/**
 * How many interrupts the main thread has answered, and 1 once it is ready to be unwound.
 * @type {{answered: Int32Array, prepared: Int32Array}}
 */
const { answered, prepared } = workerData;
const answerTimeoutMs = 150;

/** Unwinds whatever JavaScript the main thread is running, and leaves its heap as it is. */
function terminate() {
  const session = new (require("node:inspector").Session)();
  session.connectToMainThread();
  Atomics.store(prepared, 0, 0);
  for (let tries = 0; tries < 20; tries++) {
    session.post("Runtime.evaluate", { expression: `this[Symbol.for("sandpit.prepareToUnwind")]()` });
    if (Atomics.wait(prepared, 0, 0, 5) === "timed-out") continue;
    session.post("Runtime.terminateExecution");
    break;
  }
  return session;
}

function interrupt() {
  const count = Atomics.load(answered, 0);
  for (let tries = 0; tries < 20; tries++) {
    // Unwinding may swallow a message, so each try sends its own.
    const session = tries > 0 && !("Deno" in globalThis) ? terminate() : undefined;
    parentPort?.postMessage({ kind: "interrupt", fields: {} });
    const outcome = Atomics.wait(answered, 0, count, answerTimeoutMs);
    session?.disconnect();
    if (outcome !== "timed-out") return;
  }
}

/** @param {import("./channel.cjs").Message | undefined} message */
function handle(message) {
  if (!message) process.kill(process.pid, "SIGKILL");
  else if (message.kind === "interrupt") interrupt();
  else parentPort?.postMessage(message);
}

if ("Deno" in globalThis) {
  channel.reopen();
  channel.send("ready");
  for (;;) handle(channel.receive());
}
// process.report.getReport, which many native packages call as they load, waits for every thread to answer.
channel.listen(handle);
channel.send("ready");
