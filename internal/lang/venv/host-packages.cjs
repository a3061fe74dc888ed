// @ts-check
// Preloaded into Node, this keeps the host's packages from standing in for the run's.
// node.go appends the call. Node's own --no-global-search-paths would also turn off
// NODE_PATH, and break the npm of Debian, which lives in such a folder.
"use strict";

/**
 * @param {string[]} globalFolders where "npm install -g" puts packages
 * @param {string[]} tools the packages there whose commands may run
 */
function hide(globalFolders, tools) {
  const path = require("node:path");
  const Module = /** @type {any} */ (module.constructor);
  const prefix = path.resolve(process.execPath, "../..");

  /** @param {string} file */
  const isHosts = (file) => [`${prefix}/lib/`, `${prefix}/share/`].some((folder) => file.startsWith(folder));
  /** @param {string} folder */
  const isNamed = (folder) => (process.env.NODE_PATH ?? "").split(path.delimiter).includes(folder);

  const lookUp = Module._resolveLookupPaths;
  Module._resolveLookupPaths = (/** @type {string} */ request, /** @type {NodeJS.Module?} */ parent) => {
    /** @type {string[]?} */
    const folders = lookUp(request, parent);
    if (!folders || isHosts(parent?.filename ?? "")) return folders;
    return folders.filter((folder) => !isHosts(folder) || isNamed(folder) || !Module.globalPaths.includes(folder));
  };

  const fs = require("node:fs");
  const command = process.argv[1] ?? "";
  if (!fs.lstatSync(command, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const script = fs.realpathSync(command);
  const folder = globalFolders.find((candidate) => script.startsWith(`${candidate}/`));
  if (folder && !tools.includes(script.slice(folder.length + 1).split("/")[0])) {
    fs.writeSync(2, `${path.basename(command)}: command not found (the host's npm packages are not the run's)\n`);
    process.exit(127);
  }
}

