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
const compiledFile = path.join(__dirname, "compiled.json");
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

/** Leaves what esbuild made where a child finds it. A child that is starting may be reading it. */
function saveCompiled() {
  const temporary = `${compiledFile}.${process.pid}.${threads.threadId}`;
  fs.writeFileSync(temporary, JSON.stringify(compiled.files));
  fs.renameSync(temporary, compiledFile);
}

let installed = false;

function install() {
  if (installed) return;
  installed = true;
  const { Worker: Native } = threads;
  class Worker extends Native {
    /**
     * @param {string | URL} target
     * @param {import("node:worker_threads").WorkerOptions} [options]
     */
    constructor(target, options = {}) {
      const file = options.eval || options.execArgv ? undefined : ownFile(target);
      if (file) saveCompiled();
      const ours = file && { ...options, argv: [file, ...(options.argv ?? [])] };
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
    saveCompiled();
    const execArgv = [vmModulesFlag, ...(options.execArgv ?? [])];
    return fork(childEntry, [file, ...(args ?? [])], { ...options, execArgv });
  };
}

module.exports = { compiledFile, install, vmModulesFlag };
