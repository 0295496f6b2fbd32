// Loads TypeScript files by compiling each to JavaScript as it is imported. Types are not checked.
// The worker requires this file, and also registers it as Node's hooks for ES modules.
const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const TYPESCRIPT = /\.[cm]?ts$/;
const NO_COMPILER =
  `Node.js ${process.versions.node} needs a compiler for TypeScript. ` +
  "Install one: pip install 'bakeoff[typescript]'";

let compilerPath;
let hasHooks = false;

// The project's own `typescript` package knows the syntax that its files use, so it comes first.
function findCompiler(file, bundled) {
  try {
    const own = Module.createRequire(file).resolve("typescript");
    if (require(own).transpileModule) return own;
  } catch {
    // The project has none.
  }
  return bundled;
}

function compile(file, moduleKind) {
  const ts = require(compilerPath);
  const { outputText, diagnostics } = ts.transpileModule(readFileSync(file, "utf8"), {
    fileName: file.replace(TYPESCRIPT, ".ts"), // The other extensions would overrule `module`.
    reportDiagnostics: true,
    compilerOptions: { module: moduleKind, target: "es2022", esModuleInterop: true },
  });
  const mistake = diagnostics.find((each) => each.file);
  if (!mistake) return outputText;
  const { line } = mistake.file.getLineAndCharacterOfPosition(mistake.start);
  const message = ts.flattenDiagnosticMessageText(mistake.messageText, " ");
  throw new SyntaxError(`${path.basename(file)}:${line + 1}: ${message}`);
}

// TypeScript code names `./rules.ts` as `./rules`, or as the `./rules.js` that it would become.
function findSource(specifier, importer) {
  if (!specifier.startsWith(".") || !TYPESCRIPT.test(importer ?? "")) return undefined;
  const named = path.resolve(path.dirname(importer), specifier);
  const candidates = /\.[cm]?js$/.test(named)
    ? [named, named.replace(/js$/, "ts")]
    : [`${named}.ts`, `${named}.js`, path.join(named, "index.ts"), path.join(named, "index.js")];
  return candidates.find(existsSync);
}

// As for JavaScript, the extension decides, or else the nearest package.json does.
function isEsModule(file) {
  if (!file.endsWith(".ts")) return file.endsWith(".mts");
  for (let folder = path.dirname(file); ; folder = path.dirname(folder)) {
    const manifest = path.join(folder, "package.json");
    if (existsSync(manifest)) return require(manifest).type === "module";
    if (folder === path.dirname(folder)) return false;
  }
}

function teachRequire() {
  for (const extension of [".ts", ".cts", ".mts"]) {
    require.extensions[extension] = (loading, file) =>
      loading._compile(compile(file, "commonjs"), file);
  }
  const resolve = Module._resolveFilename;
  Module._resolveFilename = (specifier, parent, ...rest) =>
    resolve.call(Module, findSource(specifier, parent?.filename) ?? specifier, parent, ...rest);
}

// Gives the file's exports, in the form that `import()` does. `bundled` is the extra's compiler.
exports.importTypeScript = async (file, bundled) => {
  if (!compilerPath) {
    compilerPath = findCompiler(file, bundled);
    if (compilerPath) teachRequire();
    else if (process.features.typescript) return import(pathToFileURL(file));
    else throw NO_COMPILER;
  }
  if (!isEsModule(file)) return { default: require(file) };
  if (!hasHooks) Module.register(pathToFileURL(__filename), { data: compilerPath });
  hasHooks = true;
  return import(pathToFileURL(file));
};

exports.TYPESCRIPT = TYPESCRIPT;

// The three hooks for ES modules. Node runs them in a thread of their own.
exports.initialize = (compiler) => {
  compilerPath = compiler;
};

exports.resolve = (specifier, context, next) => {
  const importer = context.parentURL?.startsWith("file:") ? fileURLToPath(context.parentURL) : "";
  const source = findSource(specifier, importer);
  return next(source ? pathToFileURL(source).href : specifier, context);
};

exports.load = (url, context, next) => {
  if (!url.startsWith("file:") || !TYPESCRIPT.test(url)) return next(url, context);
  if (url.endsWith(".cts")) return { format: "commonjs", shortCircuit: true };
  return { format: "module", source: compile(fileURLToPath(url), "esnext"), shortCircuit: true };
};
