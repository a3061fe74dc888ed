// Holds what esbuild made of the request's TypeScript and ES modules, and lets require load them.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Module } = require("./program.cjs");
const stack = require("./stack.cjs");

/** @typedef {{code: string, map: string}} Output */
/** See Module in internal/lang/js/esbuild. @typedef {{plain?: Output, commonjs?: Output, error?: string}} Compiled */

/** By absolute path. @type {Record<string, Compiled | undefined>} */
const files = {};
const typedExtensions = [".ts", ".tsx", ".mts", ".cts", ".jsx"];

/**
 * The JavaScript for file, if esbuild made any in that form.
 * @param {string} file
 * @param {"plain" | "commonjs"} form
 */
function code(file, form) {
  const compiled = files[file];
  if (compiled?.error) throw new SyntaxError(compiled.error);
  const output = compiled?.[form];
  if (output) stack.maps.set(file, output);
  return output?.code;
}

/** @param {string} file */
function importMeta(file) {
  return { url: pathToFileURL(file).href, filename: file, dirname: path.dirname(file), main: false };
}

function hookRequire() {
  const loadScript = Module._extensions[".js"];
  for (const extension of [".js", ".mjs", ...typedExtensions]) {
    Module._extensions[extension] = (/** @type {any} */ owner, /** @type {string} */ file) => {
      const source = code(file, "commonjs");
      if (source === undefined) return loadScript(owner, file);
      owner.meta = importMeta(file);
      return owner._compile(source, file, "commonjs");
    };
  }
  // TypeScript imports a file by the name that it would have once compiled.
  const resolve = Module._resolveFilename;
  /** @type {(request: string, parent: any, ...rest: unknown[]) => string} */
  Module._resolveFilename = (request, parent, ...rest) => {
    if (/^[./].*\.[cm]?jsx?$/.test(request) && parent?.filename) {
      const named = path.resolve(path.dirname(parent.filename), request);
      const typed = named.replace(/js(x?)$/, "ts$1");
      if (files[typed] && !fs.existsSync(named)) return typed;
    }
    return resolve.call(Module, request, parent, ...rest);
  };
}

/** @param {string[]} names absolute paths of files that have been replaced */
function forget(names) {
  for (const name of names) delete files[name];
}

/**
 * @param {Record<string, Compiled>} modules the modules field of a run
 * @param {string} workspace
 */
function add(modules, workspace) {
  if (!Module._extensions[".jsx"]) hookRequire();
  for (const [name, compiled] of Object.entries(modules)) {
    files[path.resolve(workspace, name)] = compiled;
  }
}

module.exports = { add, code, files, forget, importMeta };
