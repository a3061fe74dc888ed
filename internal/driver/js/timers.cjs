// Stops the timers of an interrupted cell, which would otherwise wake it and let it run on.
"use strict";

const { clearTimeout } = globalThis;
/** The latest timers, each with the stack that set it. @type {{timer: NodeJS.Timeout, stack?: string}[]} */
const recent = [];

function track() {
  for (const name of /** @type {const} */ (["setTimeout", "setInterval"])) {
    /** @type {any} */ (globalThis)[name] = new Proxy(globalThis[name], {
      apply(set, receiver, args) {
        const record = { timer: Reflect.apply(set, receiver, args) };
        Error.captureStackTrace(record);
        if (recent.push(record) > 200) recent.shift();
        return record.timer;
      },
    });
  }
}

/** @param {string} file the cell's name in stacks */
function cancel(file) {
  for (const { timer, stack } of recent) if (stack?.includes(`${file}:`)) clearTimeout(timer);
}

module.exports = { cancel, track };
