// Follows the work that a cell starts on Deno, which reports little of it to async hooks.
//
// Deno can say whether its event loop has anything left to wait for. So servers, and the timers and children
// that a cell leaves behind, are unref'd, and what remains is the current cell's.
"use strict";
const { AsyncLocalStorage } = require("node:async_hooks");
const { ChildProcess } = require("node:child_process");
const { Server } = require("node:net");
const { setTimeout } = require("node:timers/promises");
const { afterCall, unrefTimer } = require("./patches.cjs");

const { Deno, clearTimeout } = /** @type {any} */ (globalThis);
const { eventLoopHasMoreWork } = Deno[Deno.internal].core;
const slackMs = 20;

/**
 * @typedef {object} Cell
 * @property {Map<any, number>} timers with the time by which each will have fired, or Infinity for an interval
 * @property {number} sweepAt the number of timers at which the finished ones are dropped
 * @property {any[]} children
 * @property {boolean} isAlone no earlier work that could not be unref'd was going on when the cell began
 */

/** @type {AsyncLocalStorage<Cell>} */
const owner = new AsyncLocalStorage();
/** @type {Cell | undefined} */
let current;
/** @type {import("node:worker_threads").Worker} */
let reader;

function isLoopBusy() {
  reader.unref();
  const busy = eventLoopHasMoreWork();
  reader.ref();
  return busy;
}

/** The current cell, if it is what starts something now. */
function starter() {
  return owner.getStore() === current ? current : undefined;
}

/**
 * Deno 2.5 does not mark a timer that has fired.
 * @param {any} timer
 * @param {number} due
 */
function isOver(timer, due) {
  return timer._destroyed || Date.now() > due;
}

/**
 * @param {any} timer
 * @param {number} delay
 */
function addTimer(timer, delay) {
  const cell = starter();
  if (!cell) return unrefTimer(timer);
  if (cell.timers.size >= cell.sweepAt) {
    for (const [old, due] of cell.timers) if (isOver(old, due)) cell.timers.delete(old);
    cell.sweepAt = 2 * cell.timers.size + 100;
  }
  cell.timers.set(timer, Date.now() + delay + slackMs);
}

/** @param {any} child */
function unrefChild(child) {
  for (const part of [child, child.stdout, child.stderr]) part?.unref?.();
}

/** @param {any} child */
function addChild(child) {
  const cell = starter();
  if (cell) cell.children.push(child);
  else unrefChild(child);
}

/** @type {import("./session.cjs").Work} */
const work = {
  install(thread) {
    reader = thread;
    afterCall(globalThis, "setTimeout", (timer, _, [, delay]) => addTimer(timer, Number(delay) || 0));
    afterCall(globalThis, "setInterval", (timer) => addTimer(timer, Infinity));
    afterCall(ChildProcess.prototype, "spawn", (_, child) => (child.pid ? addChild(child) : undefined));
    // Its streams throw unless they are piped.
    afterCall(Deno.Command.prototype, "spawn", (child) => addChild({ unref: () => child.unref() }));
    for (const name of ["serve", "listen", "listenTls"]) afterCall(Deno, name, (server) => void server.unref());
    afterCall(Server.prototype, "listen", (_, server) => {
      server.unref().on("connection", (/** @type {import("node:net").Socket} */ socket) => socket.unref());
    });
  },

  async run(_file, body) {
    // Earlier work that is only in the middle of a step, such as a file read, is soon out of the way.
    for (let tries = 0; tries < 4 && isLoopBusy(); tries++) await setTimeout(1);
    current = { timers: new Map(), sweepAt: 100, children: [], isAlone: !isLoopBusy() };
    return owner.run(current, body);
  },

  isPending(withIntervals) {
    if (!current) return false;
    for (const [timer, due] of current.timers) {
      if (due === Infinity && !withIntervals) unrefTimer(timer);
      if (isOver(timer, due)) current.timers.delete(timer);
      else if (timer.hasRef?.()) return true;
    }
    return current.isAlone && isLoopBusy();
  },

  clearTimers() {
    for (const timer of current?.timers.keys() ?? []) if (timer.hasRef?.() !== false) clearTimeout(timer);
  },

  end() {
    for (const timer of current?.timers.keys() ?? []) unrefTimer(timer);
    for (const child of current?.children.splice(0) ?? []) unrefChild(child);
    current?.timers.clear();
    current = undefined;
  },
};

module.exports = work;
