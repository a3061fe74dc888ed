// The answers describe the sandbox, which has a temporary folder of its own.
import { availableParallelism, tmpdir } from "node:os";

console.log(`temporary folder: ${tmpdir()}`);
console.log(`CPUs: ${availableParallelism()}`);
