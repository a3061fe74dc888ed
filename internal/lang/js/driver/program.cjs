// Runs a file as Node's main module, in either module system.
"use strict";
const { readFileSync } = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

// node:module would load the ESM loader, which most programs never need.
const Module = /** @type {any} */ (module.constructor);

/** @typedef {() => {load: Function, runMain: Function}} LazyEsm loads esm.cjs */

/** What CommonJS gives a module. */
const scopeNames = ["exports", "require", "module", "__filename", "__dirname"];

/** @param {string} file */
function newModule(file) {
  const paths = Module._nodeModulePaths(path.dirname(file));
  return Object.assign(new Module(file), { filename: file, paths });
}

/** The values of scopeNames. @param {NodeJS.Module} owner */
function scope(owner) {
  const file = owner.filename;
  return [owner.exports, Module.createRequire(file), owner, file, path.dirname(file)];
}

/**
 * @param {string} source
 * @param {string} filename
 * @param {LazyEsm} [esm] serves import()
 * @returns {Function | SyntaxError}
 */
function compile(source, filename, esm) {
  try {
    return vm.compileFunction(source, scopeNames, {
      filename,
      importModuleDynamically: (specifier) => esm?.().load(specifier, filename),
    });
  } catch (error) {
    if (error instanceof SyntaxError) return error;
    throw error;
  }
}

/**
 * @param {string} file
 * @param {LazyEsm} esm
 * @param {{source?: string, asModule?: boolean, declared?: string}} options
 *   source stands for the file's text, asModule keeps a main guard off, and declared is handler.cjs's
 * @returns {unknown[] | Promise<unknown[]>} the objects that may hold an entry function
 */
function run(file, esm, { source = readFileSync(file, "utf8"), asModule, declared }) {
  const owner = newModule(file);
  Module._cache[file] = owner;
  process.mainModule = asModule ? newModule(path.join(path.dirname(file), "[caller]")) : owner;
  if (!asModule) owner.id = ".";

  const body = compile(declared ? `${source}\n;return ${declared}` : source, file, esm);
  if (body instanceof SyntaxError) return esm().runMain(owner, source, declared);
  const entries = body.apply(owner.exports, scope(owner));
  owner.loaded = true;
  return [entries, owner.exports];
}

module.exports = { Module, compile, newModule, run, scope, scopeNames };
