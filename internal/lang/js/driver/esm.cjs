// Loads the caller's ES modules. Node's own loader is stricter than the code
// that people write: this one also gives them require and __dirname, finds files
// without their extension, and takes any named import from a CommonJS package.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const vm = require("node:vm");
const compiled = require("./compiled.cjs");
const program = require("./program.cjs");

const { Module } = program;
const scopeSpecifier = "sandpit:commonjs";

/** The caller's ES modules, by path. @type {Map<string, vm.Module>} */
const loaded = new Map();
/** @type {WeakMap<vm.Module, {owner: NodeJS.Module, source: string}>} */
const origins = new WeakMap();

/**
 * Makes a vm module without Node's warning that they are experimental.
 * @template T
 * @param {() => T} make
 */
function withoutWarning(make) {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return make();
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** A module that exports the properties of values. @param {Record<string, unknown>} values */
function synthetic(values) {
  const names = Object.keys(values).filter((name) => !/\p{Surrogate}/u.test(name));
  return withoutWarning(
    () =>
      new vm.SyntheticModule(names, function () {
        for (const name of names) this.setExport(name, values[name]);
      }),
  );
}

/**
 * Presents a loaded module as an ES module, whose named exports include the properties of its default.
 * @param {Record<string, any>} namespace
 * @param {string} importer
 * @param {string} [importerSource] given only if it imports only names that it spells out
 */
function wrap(namespace, importer, importerSource) {
  const value = namespace.default;
  /** @type {Record<string, unknown>} */
  const named = {};
  const hasProperties = Object(value) === value && !Array.isArray(value);
  for (const name of hasProperties ? Object.keys(value) : []) {
    try {
      // A getter may load much, warn or throw, so one that nobody asks for is left alone.
      if (!importerSource || importerSource.includes(name)) named[name] = value[name];
    } catch {
      named[name] = undefined;
    }
  }
  // TypeScript unwraps the default export of a module that was compiled to CommonJS, and Node does not.
  const unwrap = value?.__esModule && "default" in value && /\.[cm]?tsx?$/.test(importer);
  return synthetic({ ...named, ...namespace, ...(unwrap && { default: value.default }) });
}

/**
 * @param {NodeJS.Module} owner stands for the module in CommonJS
 * @param {string} source
 */
function parse(owner, source) {
  const file = owner.filename;
  let names = program.scopeNames.filter((name) => source.includes(name));
  for (;;) {
    try {
      // Imports are hoisted, so one at the end moves no line.
      const text = `${source}\n;import {${names}} from "${scopeSpecifier}"`;
      const parsed = withoutWarning(
        () =>
          new vm.SourceTextModule(text, {
            identifier: file,
            importModuleDynamically: (specifier) => load(specifier, file),
            initializeImportMeta: (meta) =>
              Object.assign(meta, compiled.importMeta(file), {
                main: process.mainModule === owner,
                resolve: (/** @type {string} */ specifier) => resolveURL(specifier, file),
              }),
          }),
      );
      origins.set(parsed, { owner, source });
      loaded.set(file, parsed);
      return parsed;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      const taken = /^Identifier '(\w+)' has already been declared/.exec(error.message)?.[1] ?? "";
      if (!names.includes(taken)) throw error;
      names = names.filter((name) => name !== taken);
    }
  }
}

/**
 * @param {string} specifier
 * @param {string} importer
 */
function resolveURL(specifier, importer) {
  if (/^([./]|\w+:)/.test(specifier)) return new URL(specifier, pathToFileURL(importer)).href;
  if (Module.isBuiltin(specifier)) return `node:${specifier}`;
  return pathToFileURL(Module.createRequire(importer).resolve(specifier)).href;
}

/**
 * Loads a package with Node's own loader, so that its conditional exports apply.
 * @param {string} specifier
 * @param {string} importer
 */
async function importPackage(specifier, importer) {
  const owner = program.newModule(importer);
  const sibling = path.join(path.dirname(importer), "[import].cjs");
  owner._compile("module.exports = (specifier) => import(specifier)", sibling);
  try {
    return await owner.exports(specifier);
  } catch (error) {
    // Only require completes a path such as lodash/fp.
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    const retry = /^ERR_(MODULE_NOT_FOUND|UNSUPPORTED_DIR_IMPORT|IMPORT_\w+_MISSING)$/.test(code ?? "");
    if (!retry || !/\[import\]|\.json/.test(message)) throw error;
    return { default: owner.require(specifier) };
  }
}

/**
 * @param {string} specifier
 * @param {string} importer
 * @param {string} [importerSource] see wrap
 * @returns {Promise<vm.Module>}
 */
async function find(specifier, importer, importerSource) {
  const requireHere = Module.createRequire(importer);
  const asModule = (/** @type {Record<string, unknown>} */ namespace) => wrap(namespace, importer, importerSource);
  if (Module.isBuiltin(specifier)) return asModule({ default: requireHere(specifier) });
  if (!/^([./]|file:)/.test(specifier)) return asModule(await importPackage(specifier, importer));

  const file = requireHere.resolve(specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier);
  if (file.includes("/node_modules/")) return asModule(await importPackage(file, importer));
  const known = loaded.get(file);
  if (known) return known;
  if (!/\.(json|node|cjs)$/.test(file)) {
    const source = compiled.code(file, "plain") ?? fs.readFileSync(file, "utf8");
    if (/\.m[jt]s$/.test(file) || program.compile(source, file) instanceof SyntaxError) {
      try {
        return parse(program.newModule(file), source);
      } catch (error) {
        throw error instanceof SyntaxError ? require("./syntax.cjs").explain(source, file, false) : error;
      }
    }
  }
  return asModule({ default: requireHere(file) });
}

/** Links root and all that it imports. @param {vm.Module} root */
function link(root) {
  // A package runs when it is found, so they are found one at a time, in the source's order.
  /** @type {Promise<unknown>} */
  let previous = Promise.resolve();
  return root.link((specifier, importer) => {
    const { owner, source } = /** @type {{owner: NodeJS.Module, source: string}} */ (origins.get(importer));
    if (specifier === scopeSpecifier) {
      const values = program.scope(owner);
      return synthetic(Object.fromEntries(program.scopeNames.map((name, at) => [name, values[at]])));
    }
    const importsEveryName = /\*\s*(as|from)\b/.test(source);
    const found = previous.then(() => find(specifier, importer.identifier, importsEveryName ? undefined : source));
    previous = found;
    return found;
  });
}

/** Links in progress. Two that share a module cannot overlap. @type {Promise<unknown>} */
let linking = Promise.resolve();

/** @param {vm.Module} root */
async function evaluate(root) {
  const linked = linking.then(() => (root.status === "unlinked" ? link(root) : undefined));
  linking = linked.catch(() => {});
  await linked;
  await root.evaluate();
  return root;
}

/**
 * Serves import().
 * @param {string} specifier
 * @param {string} importer
 */
async function load(specifier, importer) {
  return evaluate(await find(specifier, importer));
}

/**
 * Serves a cell's imports.
 * @param {string} specifier
 * @param {string} importer
 */
async function loadNamespace(specifier, importer) {
  return /** @type {Record<string, unknown>} */ ((await load(String(specifier), importer)).namespace);
}

/**
 * Runs a main program that is not CommonJS.
 * @param {NodeJS.Module} owner
 * @param {string} source
 * @param {string} [declared] see handler.cjs
 */
async function runMain(owner, source, declared) {
  let root;
  try {
    root = parse(owner, declared ? `${source}\n;export const sandpit$entries = ${declared}` : source);
  } catch (error) {
    throw error instanceof SyntaxError ? require("./syntax.cjs").explain(source, owner.filename, true) : error;
  }
  const namespace = /** @type {Record<string, unknown>} */ ((await evaluate(root)).namespace);
  return [namespace.sandpit$entries, namespace, owner.exports];
}

/** Makes the next import of each file read it again. @param {string[]} files */
function forget(files) {
  for (const file of files) {
    loaded.delete(file);
    delete Module._cache[file];
  }
}

module.exports = { forget, load, loadNamespace, runMain };
