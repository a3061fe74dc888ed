// Recognises a child process that is a server.
"use strict";
const { readFileSync, readdirSync, readlinkSync } = require("node:fs");

const listenState = "0A";

/**
 * Gives nothing where /proc does not tell, or the process has just ended.
 * @param {() => string[]} read
 */
function orNothing(read) {
  try {
    return read();
  } catch {
    return [];
  }
}

/**
 * Says whether a process or one of its descendants has a listening TCP socket.
 * @param {number} pid
 */
function listens(pid) {
  const rows = ["tcp", "tcp6"].flatMap((table) => orNothing(() => readFileSync(`/proc/${pid}/net/${table}`, "utf8").split("\n")));
  const listening = rows.map((row) => row.trim().split(/ +/)).filter((fields) => fields[3] === listenState);
  const sockets = new Set(listening.map((fields) => `socket:[${fields[9]}]`));
  /** @type {(pid: string) => boolean} */
  const hasOne = (each) =>
    orNothing(() => readdirSync(`/proc/${each}/fd`).map((fd) => readlinkSync(`/proc/${each}/fd/${fd}`))).some((file) => sockets.has(file)) ||
    orNothing(() => readFileSync(`/proc/${each}/task/${each}/children`, "utf8").match(/\d+/g) ?? []).some(hasOne);
  return sockets.size > 0 && hasOne(String(pid));
}

module.exports = { listens };
