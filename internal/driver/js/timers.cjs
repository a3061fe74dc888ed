// Keeps track of the timers that each cell of a session sets.
"use strict";

const { clearTimeout } = globalThis;
/** The latest timers, each with the stack that set it. @type {{timer: any, due: number, stack?: string}[]} */
const recent = [];

function track() {
  for (const name of /** @type {const} */ (["setTimeout", "setInterval"])) {
    /** @type {any} */ (globalThis)[name] = new Proxy(globalThis[name], {
      apply(set, receiver, args) {
        const due = name === "setTimeout" ? Date.now() + (Number(args[1]) || 0) : Infinity;
        const record = { timer: Reflect.apply(set, receiver, args), due };
        Error.captureStackTrace(record);
        if (recent.push(record) > 200) recent.shift();
        return record.timer;
      },
    });
  }
}

/**
 * Says whether a cell has set a timeout that is still to fire, by deadline.
 * @param {string} file the cell's name in stacks
 * @param {number} deadline
 */
function isDue(file, deadline) {
  return recent.some((record) => record.due <= deadline && record.timer._destroyed === false && record.stack?.includes(`${file}:`));
}

/** Stops the timers of an interrupted cell, which would otherwise wake it and let it run on. @param {string} file */
function cancel(file) {
  for (const { timer, stack } of recent) if (stack?.includes(`${file}:`)) clearTimeout(timer);
}

module.exports = { cancel, isDue, track };
