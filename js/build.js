// Builds the files that the Python package ships: loader.js, app.js and report.js.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build, transform } from "esbuild";
import { compile } from "vega-lite";

const out = "../src/permview/_widget/static";
const read = (path) => readFileSync(path, "utf8");

/** The Altair charts, compiled here so that the browser needs no Vega-Lite. */
function charts() {
  const specs = Object.entries(JSON.parse(read(`${out}/charts.json`)));
  return Object.fromEntries(specs.map(([name, spec]) => [name, compile(spec).spec]));
}

/** The licence of every package in the bundle, each distinct text once. */
function notices(inputs) {
  const folders = inputs.map((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]);
  const packages = new Map();
  for (const folder of [...new Set(folders.filter(Boolean))].sort()) {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const { name, version } = JSON.parse(read(`${folder}/package.json`));
    const text = read(`${folder}/${file}`).trim();
    packages.set(text, [...(packages.get(text) ?? []), `${name} ${version}`]);
  }
  const blocks = [...packages].map(([text, names]) => `${names.join(", ")}\n\n${text}`);
  return `Third-party licences\n\n${blocks.join("\n\n---\n\n")}\n`;
}

const withNotices = ({ outputFiles, metafile }) =>
  `${outputFiles[0].text}/*! ${notices(Object.keys(metafile.inputs))}*/\n`;

const options = { bundle: true, minify: true, format: "esm", target: "es2022" };
const sheets = readdirSync("src", { recursive: true }).filter((path) => /.\.css$/.test(path));
// The shared sheet comes first, so that a question's own can override it.
const css = [...new Set(["style.css", ...sheets.sort()])].map((path) => read(`src/${path}`));
const style = await transform(css.join(""), { loader: "css", minify: true });
const app = await build({
  ...options,
  entryPoints: ["src/app.ts"],
  define: { CHARTS: JSON.stringify(charts()), STYLE: JSON.stringify(style.code) },
  metafile: true,
  write: false,
});
writeFileSync(`${out}/app.js`, withNotices(app));
await build({ ...options, entryPoints: ["src/loader.ts"], outdir: out });

// A report draws any Altair chart, so it has Vega-Lite too.
const report = await build({
  ...options,
  entryPoints: ["src/report.ts"],
  format: "iife",
  metafile: true,
  write: false,
});
writeFileSync(`${out}/report.js`, withNotices(report));

const inputs = Object.keys({ ...app.metafile.inputs, ...report.metafile.inputs });
writeFileSync("../THIRD_PARTY_LICENSES.txt", notices(inputs));
