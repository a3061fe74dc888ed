// Runs a file as Node's main module, whichever module system it is written in.
"use strict";
const { readFileSync } = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

// node:module would load the ESM loader, which most programs never need.
const Module = /** @type {any} */ (module.constructor);

/** What CommonJS gives a module. */
const scopeNames = ["exports", "require", "module", "__filename", "__dirname"];

/** @param {string} file */
function newModule(file) {
  return Object.assign(new Module(file), { filename: file, paths: Module._nodeModulePaths(path.dirname(file)) });
}

/**
 * The values of scopeNames.
 * @param {NodeJS.Module} owner
 */
function scope(owner) {
  const file = owner.filename;
  return [owner.exports, Module.createRequire(file), owner, file, path.dirname(file)];
}

/**
 * @param {string} source
 * @param {string} filename
 * @returns {Function | SyntaxError}
 */
function compile(source, filename) {
  try {
    return vm.compileFunction(source, scopeNames, {
      filename,
      importModuleDynamically: (specifier) => require("./modules.cjs").load(specifier, filename),
    });
  } catch (error) {
    if (error instanceof SyntaxError) return error;
    throw error;
  }
}

/**
 * @param {string} file
 * @param {{source?: string, asModule?: boolean, findEntries?: boolean}} options
 *   source stands for the file's text, and asModule keeps a main guard off
 * @returns {unknown[] | Promise<unknown[]>} the objects that may hold an entry function
 */
function run(file, { source = readFileSync(file, "utf8"), asModule = false, findEntries = false }) {
  const owner = newModule(file);
  Module._cache[file] = owner;
  process.mainModule = asModule ? newModule(path.join(path.dirname(file), "[caller]")) : owner;
  if (!asModule) owner.id = ".";

  const body = compile(findEntries ? `${source}\n;return ${require("./entry.cjs").declared}` : source, file);
  if (body instanceof SyntaxError) return require("./modules.cjs").runMain(owner, source, findEntries);
  const declared = body.apply(owner.exports, scope(owner));
  owner.loaded = true;
  return [declared, owner.exports];
}

module.exports = { Module, compile, newModule, run, scope, scopeNames };
