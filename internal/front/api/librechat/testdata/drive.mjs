// Drives `$SANDPIT_BIN serve --api librechat` with the code tools of @librechat/agents. The argument is the folder that
// .ci/setup.d/api-librechat.sh fills. No registry has LibreChat's server, so its file requests are made here, with its libraries.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";

const require = createRequire(resolve(process.argv[2]) + "/");
const axios = require("axios").create({ proxy: false });
const FormData = require("form-data");

const token = randomUUID();
const sales = "month,sales\njan,1\nfeb,5\n";
const analysis = `
import pandas as pd, matplotlib.pyplot as plt
frame = pd.read_csv("/mnt/data/sales é.csv")
frame.plot(x="month")
plt.savefig("/mnt/data/chart.png")
frame.tail(1).to_csv("last.csv", index=False)
print("total", frame.sales.sum())`;

// A client reads its base URL as it loads, and without one it calls the hosted service.
function load(version, file, base) {
  process.env.LIBRECHAT_CODE_BASEURL = base;
  assert.equal(require(`./${version}/dist/cjs/tools/CodeExecutor.cjs`).getCodeBaseURL(), base);
  return require(`./${version}/dist/cjs/tools/${file}.cjs`);
}

function call(tool, args, injected = {}) {
  return tool.invoke({ type: "tool_call", id: randomUUID(), name: tool.name, args, ...injected });
}

async function upload(base, fields, headers) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  form.append("file", Readable.from([sales]), "sales é.csv");
  const { data } = await axios.post(`${base}/upload`, form, { headers: { ...headers, "Content-Type": "multipart/form-data" } });
  assert.equal(data.message, "success");
  return data;
}

async function checkChart(base, { session_id, files }, headers) {
  assert.deepEqual(files.map((file) => file.name), ["chart.png", "last.csv"]);
  for (const id of [session_id, files[0].id]) assert.match(id, /^[A-Za-z0-9_-]{21}$/);
  const { data } = await axios.get(`${base}/download/${session_id}/${files[0].id}`, { headers, responseType: "arraybuffer" });
  assert.equal(data.subarray(1, 4).toString(), "PNG");
}

function checkAlive(lastModified) {
  assert.ok(Date.now() - new Date(lastModified) < 23 * 3600_000, `LibreChat would take ${lastModified} for expired`);
}

// The newest sends no key of its own, and its usual tool is the shell.
async function driveNewest(address) {
  const base = `http://${token}@${address}/v1`;
  const code = load("4.1.1", "CodeExecutor", base).createCodeExecutionTool({ executionProfile: "default" });
  const bash = load("4.1.1", "BashExecutor", base).createBashExecutionTool({ executionProfile: "default" });

  const { storage_session_id, files } = await upload(base, { kind: "user", id: "ann" });
  const csv = { id: files[0].fileId, name: files[0].filename, storage_session_id, kind: "user", resource_id: "ann" };
  checkAlive((await axios.get(`${base}/sessions/${storage_session_id}/objects/${csv.id}?kind=user&id=ann`)).data.lastModified);

  const first = await call(bash, { command: `python3 <<'PY'${analysis}\nPY` }, { _injected_files: [csv] });
  assert.match(first.content, /^stdout:\ntotal 6\n.*2 persisted file\(s\).*1 image/s);
  await checkChart(base, first.artifact);

  const later = "import os, sys; print(open(sys.argv[1]).read()); os.remove('chart.png')";
  const second = await call(code, { lang: "py", code: later, args: ["last.csv"] }, { _injected_files: first.artifact.files });
  assert.match(second.content, /feb,5/);
  assert.deepEqual(second.artifact.deleted_files, ["chart.png"]);

  await assert.rejects(call(code, { lang: "f90", code: "end" }), /Do not retry/);
  await axios.delete(`${base}/files/${storage_session_id}/${csv.id}?kind=user&id=ann`);
  await assert.rejects(call(bash, { command: "ls" }, { _injected_files: [csv] }), /not authorized/);
}

// The older one has the model pass a session's id, and lists that session to find its files.
async function driveOlder(address) {
  const base = `http://${address}`;
  const headers = { "X-API-Key": token };
  const { createCodeExecutionTool } = load("2.4.85", "CodeExecutor", base);

  const { session_id, files } = await upload(base, { entity_id: "agent_1" }, headers);
  const csv = { id: files[0].fileId, name: files[0].filename, session_id };
  const listed = await axios.get(`${base}/files/${session_id}?detail=summary&entity_id=agent_1`, { headers });
  checkAlive(listed.data.find((file) => file.name.startsWith(`${session_id}/${csv.id}`)).lastModified);

  const tool = createCodeExecutionTool({ user_id: "ann", files: [csv], LIBRECHAT_CODE_API_KEY: token });
  const first = await call(tool, { lang: "py", code: analysis });
  assert.match(first.content, /^stdout:\ntotal 6\n/);
  await checkChart(base, first.artifact, headers);

  const later = { lang: "js", code: "console.log(require('fs').readFileSync('last.csv', 'utf8'))" };
  assert.match((await call(tool, { ...later, session_id: first.artifact.session_id })).content, /feb,5/);
  assert.match((await call(tool, later)).content, /ENOENT/);
  await assert.rejects(call(createCodeExecutionTool({ apiKey: "wrong" }), later), /401/);
}

const flags = ["--api", "librechat", "--listen", "127.0.0.1:0", "--languages", "python,javascript,bash"];
const server = spawn(process.env.SANDPIT_BIN, ["serve", ...flags], {
  env: { ...process.env, SANDPIT_TOKEN: token },
  stdio: ["ignore", "inherit", "pipe"],
});
for (const name of Object.keys(process.env)) {
  if (/^(\w+_)?proxy$|^lang(chain|smith)_/i.test(name)) delete process.env[name];
}
try {
  const address = await new Promise((found, failed) => {
    createInterface(server.stderr).on("line", (line) => {
      const match = /127\.0\.0\.1:\d+/.exec(line);
      if (match) found(match[0]);
      else if (!line.includes('"INFO"')) console.error(line);
    });
    server.on("error", failed).on("exit", () => failed(new Error("the server did not start")));
  });
  await driveNewest(address);
  await driveOlder(address);
  console.log("@librechat/agents 4.1.1 and 2.4.85 passed");
} finally {
  server.kill();
}
