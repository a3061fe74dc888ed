// Messages to and from the host: see internal/lang/message.go.
"use strict";
const { openSync, readSync, writeSync } = require("node:fs");
const { Buffer } = require("node:buffer");

/** @typedef {Record<string, string | undefined>} Fields */
/** @typedef {{kind: string, fields: Fields}} Message */

const descriptors = { input: 3, output: 4, exit: 5 };

/** Deno's file API knows only descriptors that it opened itself. */
function reopen() {
  descriptors.input = openSync("/dev/fd/3", "r");
  descriptors.output = openSync("/dev/fd/4", "w");
}

let unread = Buffer.alloc(0);

/** Blocks until size bytes are unread. @param {number} size */
function fill(size) {
  let have = unread.length;
  if (have >= size) return true;
  const buffer = Buffer.allocUnsafe(size + 4000);
  buffer.set(unread);
  while (have < size) {
    const count = readSync(descriptors.input, buffer, have, buffer.length - have, null);
    if (count === 0) return false;
    have += count;
  }
  unread = buffer.subarray(0, have);
  return true;
}

/** @param {number} size */
function take(size) {
  const text = unread.toString("utf8", 0, size);
  unread = unread.subarray(size);
  return text;
}

/**
 * Blocks for the next message.
 * @returns {Message | undefined} undefined once the host has gone
 */
function receive() {
  while (!unread.includes(10)) if (!fill(unread.length + 1)) return undefined;
  const [kind, ...sizes] = take(unread.indexOf(10) + 1).trimEnd().split(" ");
  /** @type {Fields} */
  const fields = {};
  for (const word of sizes) {
    const [name, size] = word.split(":");
    if (!fill(Number(size))) return undefined;
    fields[name] = take(Number(size));
  }
  return { kind, fields };
}

/**
 * Receives every message, but waits for each in Node's event loop, where a thread still answers the runtime.
 * @param {(message: Message | undefined) => void} handle gets undefined once the host has gone
 */
function listen(handle) {
  const buffer = Buffer.allocUnsafe(4000);
  /** @param {number} count */
  function callback(count) {
    unread = Buffer.from(buffer.subarray(0, count));
    while (unread.length > 0) handle(receive());
    // After a full buffer libuv would read again at once, and block. So reading pauses for a moment.
    if (count === buffer.length) setImmediate(() => socket.resume());
    return count < buffer.length;
  }
  const { Socket } = /** @type {any} */ (require("node:net"));
  const socket = new Socket({ fd: descriptors.input, writable: false, onread: { buffer, callback } });
  // receive reads the rest of a message.
  socket._handle.setBlocking(true);
  socket.on("end", () => handle(undefined)).on("error", () => handle(undefined));
}

/**
 * Writes all of text, also when a child process has made the pipe non-blocking.
 * @param {number} descriptor
 * @param {string} text
 */
function write(descriptor, text) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; ) {
    try {
      at += writeSync(descriptor, bytes, at);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/**
 * @param {string} kind
 * @param {Record<string, string>} [fields]
 */
function send(kind, fields = {}) {
  let body = "";
  for (const name of Object.keys(fields)) {
    kind += ` ${name}:${Buffer.byteLength(fields[name])}`;
    body += fields[name];
  }
  write(descriptors.output, `${kind}\n${body}`);
}

/** Tells the host that the program has ended, ahead of the runtime's teardown. @param {number} code */
function sendExit(code) {
  writeSync(descriptors.exit, Uint8Array.of(code));
}

/** Decodes a list field. @param {string | undefined} field */
function list(field) {
  return field ? field.slice(0, -1).split("\0") : [];
}

module.exports = { list, listen, receive, reopen, send, sendExit, write };
