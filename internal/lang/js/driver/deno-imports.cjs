// Lets Deno load what is written for Node: bare specifiers, require, and any
// named import from a CommonJS package.
"use strict";
const fs = require("node:fs");
const { createRequire, isBuiltin } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

/** What require returns, by specifier. @type {Map<string, unknown>} */
const required = new Map();
let generatedCount = 0;

/** Writes a module of the driver's own and returns its URL. @param {string} source */
function writeModule(source) {
  const file = path.join(__dirname, `generated${++generatedCount}.mjs`);
  fs.writeFileSync(file, source);
  return pathToFileURL(file).href;
}

/** @param {string} specifier neither relative nor absolute */
function qualify(specifier) {
  if (specifier.includes(":")) return specifier;
  return `${isBuiltin(specifier) ? "node" : "npm"}:${specifier}`;
}

/** One that fails is left for the program's own import to report. @param {string} specifier */
function tryImport(specifier) {
  return import(qualify(specifier)).catch(() => undefined);
}

/**
 * The URL of a module like specifier's, whose named exports include the properties of its default.
 * @param {string} specifier
 */
async function withNames(specifier) {
  const url = qualify(specifier);
  const namespace = url.startsWith("npm:") ? await tryImport(url) : undefined;
  const value = namespace?.default;
  const isMissing = (/** @type {string} */ name) => /^[\w$]+$/.test(name) && !(name in namespace);
  const names = Object(value) === value ? Object.keys(value).filter(isMissing) : [];
  if (names.length === 0) return url;
  const exports = names.map((name, at) => `const v${at} = value["${name}"]; export { v${at} as "${name}" };`);
  const from = JSON.stringify(url);
  return writeModule(`export * from ${from}; import value from ${from}; export default value;\n${exports.join("\n")}`);
}

/**
 * Loads the packages that source requires, since Deno finds them only for import.
 * @param {string} source
 * @param {string[]} packages
 */
async function preload(source, packages) {
  for (const [, , specifier] of source.matchAll(/\brequire\(\s*(["'`])([^"'`\n]+)\1\s*\)/g)) {
    const namespace = packages.includes(specifier) && (await tryImport(specifier));
    if (!namespace) continue;
    const exported = "module.exports" in namespace ? namespace["module.exports"] : (namespace.default ?? namespace);
    required.set(specifier, exported);
  }
}

/** @param {string} file */
function makeRequire(file) {
  const native = createRequire(file);
  return Object.assign((/** @type {string} */ specifier) => required.get(specifier) ?? native(specifier), native);
}

/**
 * @param {string} source
 * @param {string[]} packages the specifiers that esbuild found, so that a look-alike in a string stays as it is
 */
async function rewrite(source, packages) {
  const imports = /(\}\s*from\s*|\bfrom\s*|\bimport\s*\(?\s*)(["'])([^"'\n]+)\2/g;
  /** @type {string[]} */
  const urls = [];
  for (const [, lead, , specifier] of source.matchAll(imports)) {
    if (!packages.includes(specifier)) urls.push(specifier);
    else urls.push(lead.startsWith("}") ? await withNames(specifier) : qualify(specifier));
  }
  return source.replace(imports, (_, lead, quote) => lead + quote + urls.shift() + quote);
}

/**
 * Puts rewritten files in place of the request's for as long as Deno takes to read them.
 * @param {string[]} files
 * @param {string[]} packages
 * @param {string} [trailer] is added to the first file
 * @returns {Promise<() => void>} puts the originals back
 */
async function substitute(files, packages, trailer = "") {
  /** @type {string[]} */
  const moved = [];
  for (const file of files) {
    if (!/\.[cm]?[jt]sx?$/.test(file) || file.includes("/node_modules/")) continue;
    const source = fs.readFileSync(file, "utf8");
    await preload(source, packages);
    const text = (await rewrite(source, packages)) + (file === files[0] ? trailer : "");
    if (text === source) continue;
    // A rename keeps the time by which a file counts as unchanged.
    fs.renameSync(file, `${file}.sandpit`);
    moved.push(file);
    fs.writeFileSync(file, text);
  }
  return () => moved.splice(0).forEach((file) => fs.renameSync(`${file}.sandpit`, file));
}

module.exports = { makeRequire, preload, substitute, withNames, writeModule };
