// Runs copies of the edge Worker in workerd, each with its own settings and its own host name.

import { fileURLToPath } from "node:url";
import { Miniflare } from "miniflare";

const [port, compatibilityDate, described] = process.argv.slice(2);
const modulesRoot = fileURLToPath(new URL("../../examples/deployment/edge_worker/", import.meta.url));
const modules = ["worker.js", "settings.js"].map((name) => ({
  type: "ESModule",
  path: modulesRoot + name,
}));
const workers = Object.entries(JSON.parse(described)).map(([name, options]) => ({
  name,
  routes: [`${name}.test/*`],
  modules,
  modulesRoot,
  compatibilityDate,
  ...options,
}));
await new Miniflare({ host: "127.0.0.1", port: Number(port), cf: false, workers }).ready;
console.log("ready");
