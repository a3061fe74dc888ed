// What a session needs of Deno.
"use strict";
const fs = require("node:fs");
const process = require("node:process");
const { pathToFileURL } = require("node:url");
const imports = require("./deno-imports.cjs");
const work = require("./deno-work.cjs");
const session = require("./session.cjs");

const { Deno } = /** @type {any} */ (globalThis);

/** @type {any} */
let libc;

/** Deno has no dup2 of its own, and /dev/stdin and child processes need it. @param {string} file */
function replaceDescriptorZero(file) {
  try {
    libc ??= Deno.dlopen(Deno.build.os === "darwin" ? "libSystem.B.dylib" : "libc.so.6", {
      open: { parameters: ["buffer", "i32"], result: "i32" },
      dup2: { parameters: ["i32", "i32"], result: "i32" },
      close: { parameters: ["i32"], result: "i32" },
    }).symbols;
  } catch {
    return; // With another C library, process.stdin and Deno.stdin still work.
  }
  const descriptor = libc.open(new TextEncoder().encode(`${file}\0`), fs.constants.O_RDONLY);
  if (descriptor <= 0) return;
  libc.dup2(descriptor, 0);
  libc.close(descriptor);
}

/** @param {string} file */
function redirectInput(file) {
  replaceDescriptorZero(file);
  /** @type {unknown} */
  let stream;
  /** @type {unknown} */
  let opened;
  Object.defineProperty(process, "stdin", { get: () => (stream ??= fs.createReadStream(file)), configurable: true });
  Object.defineProperty(Deno, "stdin", { get: () => (opened ??= Deno.openSync(file)), configurable: true });
}

/**
 * @param {string} workspace
 * @param {(run: import("./channel.cjs").Fields) => {file: string, sources: string[], packages: string[]}} prepare
 */
function serve(workspace, prepare) {
  const base = pathToFileURL(`${workspace}/`);
  /**
   * How often each of the session's files has been sent, by URL. Deno reads a URL only once.
   * @type {Map<string, number>}
   */
  const versions = new Map();
  /** @type {Set<string>} */
  const files = new Set();
  /** @type {string[]} */
  const knownPackages = [];
  Object.assign(globalThis, { require: imports.makeRequire(`${workspace}/[cell]`) });
  Deno.exit = session.exit;
  session.serve(
    {
      async prepare(run) {
        const { file, sources, packages } = prepare(run);
        knownPackages.push(...packages);
        for (const source of sources) {
          const url = pathToFileURL(source).href;
          versions.set(url, (versions.get(url) ?? 0) + 1);
          files.add(source);
        }
        redirectInput(run.stdin ?? "/dev/null");
        await imports.preload(fs.readFileSync(file, "utf8"), packages);
      },
      async load(specifier, options) {
        if (!/^([./]|file:)/.test(specifier)) return import(await imports.withNames(String(specifier)), options);
        const url = new URL(specifier, base).href;
        const version = versions.get(url) ?? 1;
        const present = [...files].filter((file) => fs.existsSync(file));
        const restore = await imports.substitute(present, knownPackages);
        return import(version > 1 ? `${url}?${version}` : url, options).finally(restore);
      },
      work,
    },
    workspace,
  );
}

module.exports = { serve };
