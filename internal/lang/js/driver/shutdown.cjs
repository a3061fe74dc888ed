// Watches how a program ends, outside a session.
"use strict";
const channel = require("./channel.cjs");

const { process } = globalThis;
/** The program's top level or entry function is waiting for a promise. */
let waiting = false;

/** The runtime's own report would quote the driver or compiled code. */
function reportUncaught() {
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") > 0 || process.hasUncaughtExceptionCaptureCallback?.()) return;
    require("./failure.cjs").report(error);
    process.exit(1);
  });
}

/** Treats the failure of work, or its never settling, as the program's. @param {Promise<unknown>} work */
function follow(work) {
  waiting = true;
  work
    // Thrown from a job, it is an uncaught exception whatever listens for rejections.
    .catch((error) =>
      queueMicrotask(() => {
        throw error;
      }),
    )
    .finally(() => (waiting = false));
}

/** Sends Node's exit code as soon as its exit listeners have run. */
function sendExitEarly() {
  // process.exit ends here.
  const internals = /** @type {{reallyExit(code: number): void}} */ (/** @type {unknown} */ (process));
  const { reallyExit } = internals;
  internals.reallyExit = (code) => {
    channel.sendExit(code);
    reallyExit.call(process, code);
  };
  process.on("exit", () => {
    // This job runs after every exit listener, and only when the event loop ran dry.
    void Promise.resolve().then(() => {
      if (waiting && !process.exitCode) {
        require("./failure.cjs").reportUnsettled();
        process.exitCode = 13;
      }
      internals.reallyExit(Number(process.exitCode ?? 0));
    });
  });
}

module.exports = { follow, reportUncaught, sendExitEarly };
