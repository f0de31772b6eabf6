// Shows what a tool, a resource or a prompt has returned.

import { cost, folded, make, pre, quiet, stack, switcher } from "./dom.js";
import { throughUs } from "./files.js";
import { inOrder, own, parse, pretty, typeOf } from "./json.js";

const MOST_ROWS = 500;

export function resultView(result) {
  const blocks = result.content ?? result.contents?.map((resource) => ({ resource })) ?? [];
  const messages = (result.messages ?? []).map((each) =>
    stack(make("h3", {}, each.role), blockView(each.content)),
  );
  const all = [...blocks, ...(result.messages ?? []).map((each) => each.content)];
  const size = all.reduce((sum, each) => sum + (each.text ?? each.resource?.text ?? "").length, 0);
  const data = result.structuredContent;
  const texts = blocks.filter((each) => each.text !== undefined);
  const isRepeated = texts.some((each) =>
    [data, data?.result].map(pretty).includes(pretty(asJson(each.text))),
  );
  const structured = () =>
    texts.length ? folded("Structured content", dataView(data)) : dataView(data);
  return stack(
    make(
      "h3",
      { class: result.isError && "error" },
      result.isError ? "The tool reported an error" : "Result",
    ),
    blocks.map((each) => blockView(each, result.isError)),
    messages,
    data !== undefined && !isRepeated && structured(),
    quiet(
      `Its text costs the assistant ${cost(size)}.${size > 50000 ? " Some clients cut a result at 50,000." : ""}`,
    ),
  );
}

function asJson(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}

function blockView(block, isError) {
  const { text, blob, uri, mimeType, data } = block.resource ?? block;
  if (block.type === "resource_link") return linkView(block);
  const [value, encoded] = [asJson(text), blob ?? data];
  const views = [];
  if (["object", "array"].includes(typeOf(value))) views.push(dataView(value));
  else if (text !== undefined) views.push(pre(text, isError && "error"));
  const source = `data:${mimeType};base64,${encoded}`;
  if (encoded && mimeType?.startsWith("image/"))
    views.push(scrolling(make("img", { src: source, alt: "The image that was returned" })));
  if (encoded && mimeType?.startsWith("audio/"))
    views.push(make("audio", { src: source, controls: true }));
  if (encoded !== undefined || uri) {
    const bytes =
      encoded === undefined ? text : Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0));
    // With no type of its own, a file cannot be opened as a page of this origin.
    const file = new Blob([bytes], { type: "application/octet-stream" });
    const download = uri?.split("/").pop() || `result.${mimeType?.split(/[/+]/)[1] ?? "bin"}`;
    const link = make("a", { href: URL.createObjectURL(file), download }, `Download ${download}`);
    views.push(
      make(
        "p",
        { class: "quiet" },
        link,
        ` · ${mimeType ?? "no type"} · ${file.size.toLocaleString("en")} bytes`,
      ),
    );
  }
  return stack(views);
}

function linkView({ name, uri, _meta }) {
  if (!_meta?.["mcp-wsgi/file"]) return pre(`${name}: ${uri}`);
  return make("p", {}, make("a", { href: throughUs(uri), download: name }, `Download ${name}`));
}

const scrolling = (node) => make("div", { class: "scroll", tabindex: 0 }, node);
const isRows = (value) =>
  Array.isArray(value) && value.length > 0 && value.every((each) => typeOf(each) === "object");

function dataView(value) {
  const json = () => pre(pretty(value));
  const lists = isRows(value) ? [] : Object.keys(value ?? {}).filter((key) => isRows(value[key]));
  if (isRows(value)) return switcher({ Table: () => table(value), JSON: json });
  if (lists.length !== 1 || typeOf(value) !== "object") return json();
  const rows = value[lists[0]];
  const rest = inOrder(Object.entries(value).filter(([key]) => key !== lists[0]));
  return switcher({
    Table: () => stack(table(rows), Object.keys(rest).length > 0 && pre(pretty(rest))),
    JSON: json,
  });
}

function table(rows) {
  const shown = rows.slice(0, MOST_ROWS);
  const columns = [...new Set(shown.flatMap(Object.keys))];
  const cell = (value) =>
    make(
      "td",
      { class: typeof value === "string" ? "text" : "quiet" },
      typeof value === "string" ? value : JSON.stringify(value),
    );
  const head = make(
    "tr",
    {},
    columns.map((name) => make("th", {}, name)),
  );
  const body = shown.map((each) =>
    make(
      "tr",
      {},
      columns.map((name) => cell(own(each, name))),
    ),
  );
  const note =
    rows.length > MOST_ROWS &&
    quiet(`The first ${MOST_ROWS} of ${rows.length} rows. JSON has them all.`);
  return stack(scrolling(make("table", {}, head, body)), note);
}

export function exchangeView({ headers, body, status, reply }) {
  const shown = Object.entries(headers).map(
    ([name, value]) => `${name}: ${name === "Authorization" ? "Bearer …" : value}`,
  );
  return stack(
    pre([body ? "POST" : "GET", ...shown, "", body ?? ""].join("\n")),
    pre(`${status}\n\n${reply}`),
  );
}
