// Runs the request's files in workers and forked processes as the main program
// is run, so that they too may be TypeScript or mix require with import.
"use strict";
const childProcess = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const threads = require("node:worker_threads");
const compiled = require("./compiled.cjs");

const childEntry = path.join(__dirname, "child.cjs");
const vmModulesFlag = "--experimental-vm-modules";

/**
 * The path of target, if it is a file of the caller's own.
 * @param {string | URL} target
 * @param {string | URL} [folder]
 */
function ownFile(target, folder = ".") {
  if (target instanceof URL && target.protocol !== "file:") return undefined;
  const file = target instanceof URL ? fileURLToPath(target) : path.resolve(String(folder), String(target));
  if (file.includes("/node_modules/") || file.startsWith(__dirname)) return undefined;
  return [file, file.replace(/js$/, "ts")].find((candidate) => fs.existsSync(candidate));
}

/** The files that describe has written, by their text. @type {Map<string, string>} */
const descriptions = new Map();
/** @type {(file: string) => import("./cell.cjs").Source | undefined} */
let findCell;

/**
 * Leaves what a child needs to run file, where later calls will not change it.
 * @param {string} file
 * @returns {string[]} the arguments of child.cjs
 */
function describe(file) {
  const source = findCell(file);
  const text = JSON.stringify({ modules: compiled.files, source });
  let saved = descriptions.get(text);
  if (!saved) {
    saved = path.join(__dirname, `child-${process.pid}-${threads.threadId}-${descriptions.size}.json`);
    fs.writeFileSync(saved, text);
    descriptions.set(text, saved);
  }
  return [saved, source?.main ?? file];
}

let installed = false;

/** @param {typeof findCell} [cellMeantBy] in a session, gives the cell that a file stands for */
function install(cellMeantBy = () => undefined) {
  if (installed) return;
  installed = true;
  findCell = cellMeantBy;
  const { Worker: Native } = threads;
  class Worker extends Native {
    /**
     * @param {string | URL} target
     * @param {import("node:worker_threads").WorkerOptions} [options]
     */
    constructor(target, options = {}) {
      const file = options.eval || options.execArgv ? undefined : ownFile(target);
      const ours = file && { ...options, argv: [...describe(file), ...(options.argv ?? [])] };
      super(ours ? childEntry : target, ours || options);
    }
  }
  Object.assign(threads, { Worker });

  const { fork } = childProcess;
  childProcess.fork = (/** @type {string | URL} */ target, /** @type {any[]} */ ...rest) => {
    const hasArgs = Array.isArray(rest[0]) || rest.length > 1;
    const [args = [], options = {}] = hasArgs ? rest : [[], rest[0]];
    const file = options.execPath ? undefined : ownFile(target, options.cwd);
    if (!file) return fork(target, ...rest);
    const execArgv = [vmModulesFlag, ...(options.execArgv ?? [])];
    return fork(childEntry, [...describe(file), ...(args ?? [])], { ...options, execArgv });
  };
}

module.exports = { install, vmModulesFlag };
