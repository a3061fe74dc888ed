// Applies a run's variables, and makes its packages visible.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

/**
 * Links target at place, or its entries where there is a folder of packages already.
 * Of what is there it replaces only an absolute link, which an earlier call made: npm's are relative.
 * @param {string} target
 * @param {string} place
 * @param {boolean} shared says that other programs will add to the folders, which so must be real ones
 */
function link(target, place, shared) {
  const existing = fs.lstatSync(place, { throwIfNoEntry: false });
  const isOurs = existing?.isSymbolicLink() && path.isAbsolute(fs.readlinkSync(place));
  const holdsPackages = /^(node_modules$|\.bin$|@)/.test(path.basename(place));
  if (isOurs) fs.unlinkSync(place);
  else if (existing && !(holdsPackages && existing.isDirectory())) return;
  if (holdsPackages && (shared || existing?.isDirectory())) {
    fs.mkdirSync(place, { recursive: true });
    for (const name of fs.readdirSync(target)) link(path.join(target, name), path.join(place, name), shared);
  } else {
    fs.symlinkSync(target, place);
  }
}

/** @param {string[]} variables each NAME=VALUE */
function setVariables(variables) {
  for (const variable of variables) {
    const at = variable.indexOf("=");
    process.env[variable.slice(0, at)] = variable.slice(at + 1);
  }
}

/**
 * @param {string[]} variables
 * @param {string} workspace
 * @param {boolean} inSession
 */
function applyToNode(variables, workspace, inSession) {
  const before = process.env.NODE_PATH;
  setVariables(variables);
  const packages = process.env.NODE_PATH;
  if (!packages || packages === before) return;
  // require finds NODE_PATH from any folder, but import looks only in node_modules.
  /** @type {any} */ (require("node:module"))._initPaths();
  link(packages.split(path.delimiter)[0], path.join(workspace, "node_modules"), inSession);
}

/**
 * Copies the files of source that target lacks, and the version lists, which grow.
 * @param {string} source
 * @param {string} target
 */
function merge(source, target) {
  fs.mkdirSync(target, { recursive: true });
  for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [path.join(source, entry.name), path.join(target, entry.name)];
    const isRelease = /^\d+\.\d+\.\d/.test(entry.name);
    if (!entry.isDirectory()) {
      fs.rmSync(to, { force: true });
      fs.copyFileSync(from, to);
    } else if (!(isRelease && fs.existsSync(to))) {
      merge(from, to);
    }
  }
}

let merged = "";

/**
 * A session's Deno cannot move its cache, and takes no link in it for a package, so it gets copies.
 * @param {string[]} variables
 */
function applyToDeno(variables) {
  const own = process.env.DENO_DIR ?? "";
  setVariables(variables);
  const packages = process.env.DENO_DIR ?? "";
  process.env.DENO_DIR = own;
  if (packages === own || packages === merged) return;
  for (const name of ["npm", "remote"]) merge(path.join(packages, name), path.join(own, name));
  merged = packages;
}

module.exports = { applyToDeno, applyToNode };
