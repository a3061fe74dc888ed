console.log("loaded");

/** @param {{ name?: string }} input */
export function handler(input) {
  console.log("greeting", input);
  return { greeting: `Hello, ${input.name ?? "stranger"}!` };
}
