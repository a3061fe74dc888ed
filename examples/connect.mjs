// Starts `sandpit mcp` the way an assistant's application does, with the official TypeScript client.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/**
 * The server is $SANDPIT, or else the sandpit on PATH.
 * @param {string[]} flags policy flags
 */
export async function connect(flags) {
  const client = new Client({ name: "sandpit-example", version: "1.0.0" });
  // The client passes on only a few variables, and installs need the user's index and proxy settings.
  const env = /** @type {Record<string, string>} */ (process.env);
  await client.connect(new StdioClientTransport({ command: env.SANDPIT ?? "sandpit", args: ["mcp", ...flags], env }));
  return client;
}

/**
 * Calls a tool and prints the text that a model would read.
 * @param {Client} client
 * @param {string} name
 * @param {Record<string, unknown>} args
 */
export async function call(client, name, args) {
  const reply = await client.callTool(
    { name, arguments: args },
    { onprogress: ({ message }) => console.error(`  (${message})`), resetTimeoutOnProgress: true },
  );
  const text = reply.content.map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("\n");
  console.log(`> ${name} ${args.language ?? args.path ?? ""}\n${text.trimEnd()}\n`);
  if (reply.isError) throw new Error(text);
  return { ...reply, text };
}
