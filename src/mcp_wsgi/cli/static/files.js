// Files in arguments. A small one goes inside the call, and a large one through its upload link.

import { make, quiet, stack } from "./dom.js";
import { own, parse } from "./json.js";

const MOST_INLINE = 64 * 1024;
const MEMBERS = "base64 name text upload";
const large = new Map(); // By name.

export const isFileSchema = (schema) =>
  Object.keys(schema.properties ?? {})
    .sort()
    .join(" ") === MEMBERS;

// A link has the site's public address, which may not be this server's.
export const throughUs = (link) => `mcp${new URL(link).search}`;

export function fileEditor(initial, { name, id }) {
  let value = initial;
  const note = quiet(initial?.name);
  const change = async ({ target }) => {
    const [file] = target.files;
    value = file && { name: file.name };
    if (file?.size > MOST_INLINE) large.set(file.name, file);
    else if (file)
      value.base64 = btoa(String.fromCharCode(...new Uint8Array(await file.arrayBuffer())));
    note.textContent = file ? `${file.name}, ${file.size.toLocaleString("en")} bytes` : "";
    target.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const input = make("input", { type: "file", name, id, "aria-label": name, change });
  return { node: stack(input, note), read: () => value };
}

// If a result asks for files that have been chosen, this sends them and returns the next arguments.
export async function afterUploading(result, given, signal) {
  const wanted = result._meta?.["mcp-wsgi/uploads"] ?? [];
  const next = parse(JSON.stringify(given ?? {}));
  const places = wanted.map(({ path }) => path.reduce(own, next));
  if (!places.length || !places.every((each) => large.has(each?.name))) return undefined;
  for (const [index, { link }] of wanted.entries()) {
    const body = large.get(places[index].name);
    const reply = await fetch(throughUs(link), { method: "PUT", body, signal });
    if (!reply.ok) throw new Error(`${body.name} was not taken. ${await reply.text()}`);
    places[index].upload = link;
  }
  return next;
}
