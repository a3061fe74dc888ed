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
 * @param {{stack?: string}} record
 * @param {string} file the cell's name in stacks
 */
function isSetBy(record, file) {
  return record.stack?.includes(`${file}:`);
}

/**
 * Says whether a cell has set a timeout that is still to fire, by deadline.
 * @param {string} file
 * @param {number} deadline
 */
function isDue(file, deadline) {
  const pending = recent.filter(({ timer, due }) => due <= deadline && timer._destroyed === false);
  return pending.some((record) => isSetBy(record, file));
}

/**
 * Stops the timers of an interrupted cell, which would otherwise wake it and let it run on.
 * @param {string} file
 */
function cancel(file) {
  for (const record of recent) {
    if (isSetBy(record, file)) clearTimeout(record.timer);
  }
}

module.exports = { cancel, isDue, track };
