import { setTimeout as sleep } from "node:timers/promises";
const { createHash } = require("node:crypto");

await sleep(1);
console.log(createHash("sha256").update("abc").digest("hex").slice(0, 8));
