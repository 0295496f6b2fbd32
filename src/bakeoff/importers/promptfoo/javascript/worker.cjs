// Runs a config's JavaScript. Each line in is a request, and each marked line out is a reply.
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");
const { TYPESCRIPT, importTypeScript } = require("./typescript.cjs");

const [mark, bundledCompiler] = process.argv.slice(2);
const send = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
process.stderr.on("error", () => {}); // A script may print after the output's reader has gone.
process.on("unhandledRejection", (error) => console.error(error));

// Makes a function from the first of `bodies` that is valid JavaScript.
function compile({ parameters, bodies, mayBeFunction }) {
  let failure;
  for (const body of bodies) {
    try {
      const made = new Function(...parameters, body);
      return async (...values) => {
        const result = await made(...values);
        return mayBeFunction && typeof result === "function" ? result(...values) : result;
      };
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

async function exported({ file, name }) {
  const loaded = TYPESCRIPT.test(file)
    ? await importTypeScript(file, bundledCompiler)
    : await import(pathToFileURL(file));
  const main = loaded.default?.default ?? loaded.default;
  const found = name ? (loaded[name] ?? loaded.default?.[name]) : main;
  if (found === undefined) throw new Error(`it has no ${name ? `\`${name}\`` : "default export"}`);
  return found;
}

async function load(script) {
  if (script.bodies) return compile(script);
  const found = await exported(script);
  if (!script.provider) return typeof found === "function" ? found : () => found;
  const provider = typeof found === "function" ? new found(script.provider) : found;
  if (typeof provider.callApi !== "function") throw new Error("it has no method `callApi`");
  return (...values) => provider.callApi(...values);
}

const loaded = new Map();

async function answer({ id, script, values }) {
  let reply;
  try {
    const key = JSON.stringify(script);
    if (!loaded.has(key)) loaded.set(key, load(script));
    const run = await loaded.get(key);
    reply = JSON.stringify({ id, value: values ? await run(...values) : null });
  } catch (error) {
    reply = JSON.stringify({ id, error: String(error).split("\nRequire stack:")[0] });
  }
  send(`${mark}${reply}\n`);
}

createInterface({ input: process.stdin })
  .on("line", (line) => answer(JSON.parse(line)))
  .on("close", () => process.exit());
