// Follows the work that a cell starts on Node: its timers, requests, sockets, children and workers.
//
// Work belongs to a cell if it is started by the cell's top level, by a callback of the cell's work, or by
// the promise jobs that follow either. Promises themselves are not followed, which would make each await
// several times slower.
"use strict";
const { AsyncResource, createHook, executionAsyncResource } = require("node:async_hooks");
const process = require("node:process");
const { clearTimeout } = require("node:timers");
const { promiseHooks } = require("node:v8");
const { afterCall } = require("./patches.cjs");
const stack = require("./stack.cjs");

/**
 * @typedef {object} Cell
 * @property {string} file its name in stacks
 * @property {Set<any>} handles timers and native handles, which can say whether they keep a script alive
 * @property {number} sweepAt the number of handles at which the closed ones are dropped
 * @property {Set<any>} jobs what runs on other threads, and ends with its first callback
 */

const builtInTypes = /** @type {any} */ (require("node:async_hooks")).asyncWrapProviders;
/** @type {() => object[]} */
const activeRequests = /** @type {any} */ (process)._getActiveRequests;

/** @type {Cell | undefined} */
let current;
/** The owner of the callback that runs now, or whose promise jobs do. @type {Cell | undefined} */
let running;
/** @type {WeakMap<object, Cell | undefined>} */
const owners = new WeakMap();
/** The owners of listening sockets, by async id. @type {Map<number, Cell | undefined>} */
const servers = new Map();
/** @type {Set<object>} */
const patched = new Set();

/** The current cell, if it is what starts something now. */
function starter() {
  // Earlier work also wakes a cell that awaits it.
  if (current && running !== current && stack.callers().some((site) => site.getFileName() === current?.file)) {
    running = current;
  }
  return running === current ? current : undefined;
}

/** A native handle that has been freed gives no answer. @param {any} handle */
function isClosed(handle) {
  return handle._destroyed || handle.hasRef() === undefined;
}

/** @param {any} handle */
function addHandle(handle) {
  const cell = starter();
  owners.set(handle, cell);
  if (!cell) return;
  if (cell.handles.size >= cell.sweepAt) {
    for (const old of cell.handles) if (isClosed(old)) cell.handles.delete(old);
    cell.sweepAt = 2 * cell.handles.size + 100;
  }
  cell.handles.add(handle);
}

/** @param {object} job */
function addJob(job) {
  const cell = starter();
  owners.set(job, cell);
  cell?.jobs.add(job);
}

/**
 * Hears of a method's calls on every resource of this one's class.
 * @param {object} resource
 * @param {string} name
 * @param {(result: unknown, receiver: object) => void} listener
 */
function watchMethod(resource, name, listener) {
  const prototype = Object.getPrototypeOf(resource);
  if (patched.has(prototype)) return;
  patched.add(prototype);
  afterCall(prototype, name, listener);
}

/**
 * @param {number} id
 * @param {string} type
 * @param {number} triggerId
 * @param {any} resource
 */
function init(id, type, triggerId, resource) {
  if (type === "TickObject" || type === "PROMISE" || resource instanceof AsyncResource) return;
  if (type === "Timeout" || type === "Immediate") return addHandle(resource);
  // The rest of the unknown types are native addons' own.
  if (type === "QUERYWRAP" || !(type in builtInTypes)) return addJob(resource);

  if (type === "TCPSERVERWRAP" || type === "PIPESERVERWRAP" || type === "UDPWRAP") {
    servers.set(id, starter());
  } else if (type === "TCPWRAP" || type === "PIPEWRAP") {
    // A connection that a server accepted is part of that server.
    if (servers.has(triggerId)) return void owners.set(resource, servers.get(triggerId));
    // A pool refs an idle connection when it lends it out again.
    watchMethod(resource, "ref", (_, socket) => addHandle(socket));
    if (resource.hasRef) return addHandle(resource);
  } else if (type === "ZLIB") {
    watchMethod(resource, "write", (_, stream) => addJob(stream));
  } else if (type.endsWith("REQUEST") && resource.run) {
    // A job of node:crypto that ran synchronously returns its outcome.
    return watchMethod(resource, "run", (outcome, job) => (Array.isArray(outcome) ? undefined : addJob(job)));
  } else if (resource.hasRef) {
    return addHandle(resource);
  }
  owners.set(resource, starter());
}

function before() {
  if (!current) return;
  const resource = /** @type {any} */ (executionAsyncResource());
  // These, and a tick with its args, run within or right after another callback.
  if ("args" in resource || resource instanceof AsyncResource || resource instanceof Promise) return;
  // A TLS connection belongs to whoever has its socket.
  running = owners.get(resource._parent ?? resource);
  current.jobs.delete(resource);
}

const hook = createHook({ init, before });
let isInterrupted = false;

/** Node turns on its promise hooks along with any other, unless it cannot. */
function enableHook() {
  const { createHook: original } = promiseHooks;
  promiseHooks.createHook = () => () => {};
  hook.enable();
  promiseHooks.createHook = original;
}

/** @param {NodeJS.CallSite} site */
function callsHooks(site) {
  return site.getFileName() === "node:internal/async_hooks" && site.getFunctionName()?.startsWith("emit");
}

/** Makes Node forget the callback that was cut short, which it does only on an uncaught exception. */
async function recover() {
  isInterrupted = false;
  const error = new Error("an earlier call was interrupted");
  const { emit } = process;
  // The program's listeners are not to hear of it.
  Object.assign(process, { emit: (/** @type {unknown[]} */ ...args) => args[1] === error || Reflect.apply(emit, process, args) });
  await new Promise((resolve) =>
    process.nextTick(() => {
      resolve(undefined);
      throw error;
    }),
  );
  process.emit = emit;
  enableHook();
}

/**
 * @param {any} handle
 * @param {boolean} withIntervals
 */
function holds(handle, withIntervals) {
  if (handle._destroyed || !handle.hasRef() || owners.get(handle) !== current) return false;
  // A socket or pipe keeps a script alive only while it is read. Its writes are requests.
  return handle.readStart ? Boolean(handle.reading) : withIntervals || !handle._repeat;
}

/** @param {any} handle */
function isOfChild(handle) {
  return handle.pid !== undefined || handle.constructor.name === "Pipe";
}

/** Nothing says which child a pipe leads to, so the pipes count as the children do. @param {any[]} handles */
function areOfServers(handles) {
  const children = handles.filter((handle) => handle.pid !== undefined);
  return children.length > 0 && children.every((child) => require("./listening.cjs").listens(child.pid));
}

/** @type {import("./session.cjs").Work} */
const work = {
  install() {
    // V8 compiles on threads of its own, of which Node's hooks hear nothing.
    for (const name of ["compile", "instantiate"]) {
      afterCall(/** @type {any} */ (globalThis).WebAssembly, name, (/** @type {Promise<unknown>} */ compiling) => {
        const cell = starter();
        cell?.jobs.add(compiling);
        return compiling.finally(() => {
          cell?.jobs.delete(compiling);
          running = cell;
        });
      });
    }
    // What an addon sets up as it loads is there for later, and may never call back.
    process.dlopen = new Proxy(process.dlopen, {
      apply(dlopen, receiver, args) {
        const cell = current;
        current = undefined;
        try {
          return Reflect.apply(dlopen, receiver, args);
        } finally {
          current = cell;
        }
      },
    });
    enableHook();
  },

  async run(file, body) {
    if (isInterrupted) await recover();
    current = running = { file, handles: new Set(), sweepAt: 100, jobs: new Set() };
    return body();
  },

  isPending(withIntervals) {
    if (!current) return false;
    // A query that could not be sent is freed without a callback.
    for (const job of current.jobs) if (job.getAsyncId?.() !== -1) return true;
    const holding = [];
    for (const handle of current.handles) {
      if (isClosed(handle)) current.handles.delete(handle);
      else if (holds(handle, withIntervals)) holding.push(handle);
      if (holding.length > 0 && !isOfChild(holding[holding.length - 1])) return true;
    }
    if (holding.length > 0 && !areOfServers(holding)) return true;
    return activeRequests().some((request) => owners.get(request) === current);
  },

  clearTimers() {
    // Libraries keep house with the timers that they unref.
    for (const handle of current?.handles ?? []) if (handle._onTimeout && handle.hasRef()) clearTimeout(handle);
  },

  end() {
    current?.handles.clear();
    current?.jobs.clear();
    current = running = undefined;
  },

  // With a hook enabled, Node aborts on finding a callback cut short. One that is running cannot be wholly disabled.
  prepareToUnwind() {
    if (stack.callers().some(callsHooks)) return false;
    isInterrupted = true;
    hook.disable();
    return true;
  },
};

module.exports = work;
