// Sends Node's fetch, http and https through the proxy in the environment, which
// Node does by itself only from 22.21 and 24.5. Child processes preload this file too.
"use strict";

const dispatcherKey = Symbol.for("undici.globalDispatcher.1");

/** @typedef {import("node:stream").Duplex} Socket */
/** @typedef {(error: Error | null, socket?: Socket) => void} Connected */

/**
 * The proxy for a connection, unless it is to be direct.
 * @param {string} host without brackets
 * @param {string | number} port
 * @param {boolean} secure
 */
function proxyFor(host, port, secure) {
  const variable = process.env[secure ? "HTTPS_PROXY" : "HTTP_PROXY"];
  if (!variable) return undefined;
  const proxy = new URL(variable);
  const name = host.toLowerCase();
  const address = `${name}:${port}`;
  // A client such as axios addresses the proxy by itself.
  if (address === proxy.host) return undefined;
  const exemptions = (process.env.NO_PROXY ?? "").split(/[\s,]+/);
  return exemptions.some((pattern) => matches(pattern, name) || matches(pattern, address)) ? undefined : proxy;
}

/**
 * @param {string} pattern an entry of NO_PROXY
 * @param {string} name a host, with or without its port
 */
function matches(pattern, name) {
  const domain = pattern.toLowerCase().replace(/^\*?\./, "");
  if (pattern === "*" || name === domain) return true;
  return domain !== "" && name.endsWith(`.${domain}`);
}

/**
 * @param {URL} proxy
 * @param {string} host
 * @param {string | number} port
 * @param {Connected} connected
 */
function tunnel(proxy, host, port, connected) {
  const target = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const createConnection = () => require("node:net").connect(Number(proxy.port || 80), proxy.hostname);
  const credentials = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: target, ...(proxy.username && { "proxy-authorization": `Basic ${credentials}` }) };
  require("node:http")
    .request({ method: "CONNECT", path: target, headers, createConnection })
    .on("connect", (response, socket, early) => {
      if (response.statusCode !== 200) {
        socket.destroy();
        return connected(new Error(`the proxy refused ${target}: ${response.statusCode} ${response.statusMessage}`));
      }
      if (early.length > 0) socket.unshift(early);
      connected(null, socket);
    })
    .on("error", connected)
    .end();
}

/**
 * @param {any} agent the prototype of http's or https's Agent
 * @param {boolean} secure
 */
function patchAgent(agent, secure) {
  const direct = agent.createConnection;
  agent.createConnection = function (/** @type {any} */ options, /** @type {Connected} */ connected) {
    const hasSocket = options.socketPath || options.socket;
    const proxy = hasSocket ? undefined : proxyFor(options.host ?? "localhost", options.port, secure);
    if (!proxy || !connected) return direct.call(this, options, connected);
    tunnel(proxy, options.host, options.port, (error, socket) =>
      connected(error, socket && secure ? direct.call(this, { ...options, socket }) : socket),
    );
    return undefined;
  };
}

/**
 * Connects for undici, the client behind fetch.
 * @param {{hostname: string, port: string, protocol: string}} origin
 * @param {Connected} connected
 */
function connect(origin, connected) {
  const net = require("node:net");
  const secure = origin.protocol === "https:";
  const host = origin.hostname.replace(/^\[|\]$/g, "");
  const port = Number(origin.port) || (secure ? 443 : 80);
  /** @type {Connected} */
  const proceed = (error, socket) => {
    if (!socket || !secure) return connected(error, socket);
    const servername = net.isIP(host) ? undefined : host;
    const tls = require("node:tls").connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] });
    tls.once("error", connected).once("secureConnect", () => connected(null, tls.off("error", connected)));
  };
  const proxy = proxyFor(host, port, secure);
  if (proxy) return tunnel(proxy, host, port, proceed);
  const socket = net.connect(port, host).once("error", connected);
  socket.once("connect", () => proceed(null, socket.off("error", connected)));
}

/** undici takes as long to load as Node does to start, so it waits for the first fetch. */
function patchFetch() {
  const globals = /** @type {any} */ (globalThis);
  const native = globalThis.fetch;
  let routed = false;
  globalThis.fetch = function fetch(input, init) {
    if (!routed) {
      routed = true;
      // Naming one of undici's classes loads it, and it then sets the default dispatcher.
      void globalThis.Headers.name;
      const Agent = globals[dispatcherKey].constructor;
      if (Agent.name === "Agent") globals[dispatcherKey] = new Agent({ connect });
    }
    return native(input, init);
  };
}

const [major, minor] = process.versions.node.split(".").map(Number);
const isBuiltIn = major > 24 || (major === 24 && minor >= 5) || (major === 22 && minor >= 21);
if (isBuiltIn && process.env.NODE_USE_ENV_PROXY) {
  // Node 22 warns that its own support is experimental, which is not the program's doing.
  for (const print of process.listeners("warning")) {
    process.off("warning", print);
    process.on("warning", (warning) => {
      if (Reflect.get(warning, "code") !== "UNDICI-EHPA") print(warning);
    });
  }
} else {
  patchAgent(require("node:http").Agent.prototype, false);
  patchAgent(require("node:https").Agent.prototype, true);
  patchFetch();
}
const preload = `--require ${JSON.stringify(__filename)}`;
const nodeOptions = process.env.NODE_OPTIONS ?? "";
if (!nodeOptions.includes(preload)) process.env.NODE_OPTIONS = `${preload} ${nodeOptions}`;
