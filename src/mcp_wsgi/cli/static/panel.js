// One tool, resource, template or prompt: its form, and a call from its start to its result.

import { appView } from "./apps.js";
import { LEFT } from "./client.js";
import { button, cost, folded, make, pre, quiet, row, stack } from "./dom.js";
import { argumentsEditor } from "./editors.js";
import { afterUploading } from "./files.js";
import { parse, pretty } from "./json.js";
import { ask } from "./questions.js";
import { exchangeView, resultView } from "./results.js";

const TEXT = { type: "string" };
const VARIABLE = /\{([+?]?)([^}]*)\}/g;
const variables = (template) =>
  [...template.matchAll(VARIABLE)].flatMap(([, sign, names]) =>
    names.split(",").map((name) => ({
      name: name.replace("*", ""),
      required: sign !== "?",
      isList: sign === "?" && name.endsWith("*"),
    })),
  );

function expanded(template, values) {
  return template.replace(VARIABLE, (_, sign, names) => {
    const given = names
      .split(",")
      .map((each) => each.replace("*", ""))
      .filter((each) => Object.hasOwn(values, each));
    const escaped = (name) => encodeURIComponent(values[name]);
    const pairs = given.flatMap((name) =>
      [values[name]].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
    );
    if (sign === "?") return pairs.length ? `?${pairs.join("&")}` : "";
    return sign || names.endsWith("*")
      ? escaped(given[0]).replaceAll("%2F", "/")
      : escaped(given[0]);
  });
}

// What its form holds, how that is sent, and where completions come from.
function usageOf(item) {
  if (item.inputSchema)
    return {
      verb: "Call",
      schema: item.inputSchema,
      request: (given) => ["tools/call", { name: item.name, arguments: given }],
    };
  const listed = item.uriTemplate ? variables(item.uriTemplate) : (item.arguments ?? []);
  const schema = {
    properties: Object.fromEntries(
      listed.map(({ name, description, isList }) => [
        name,
        { ...(isList ? { type: "array", items: TEXT } : TEXT), description },
      ]),
    ),
    additionalProperties: false,
    required: listed.filter((each) => each.required).map((each) => each.name),
  };
  const uri = item.uri ?? item.uriTemplate;
  if (uri)
    return {
      verb: "Read",
      schema,
      ref: { type: "ref/resource", uri },
      request: (given) => ["resources/read", { uri: item.uri ?? expanded(uri, given) }],
    };
  return {
    verb: "Get",
    schema,
    ref: { type: "ref/prompt", name: item.name },
    request: (given) => ["prompts/get", { name: item.name, arguments: given }],
  };
}

// `session` has the `client`, its `capabilities` and the `tools`, and may change under the panel.
export function panel(item, key, session) {
  const { verb, schema, ref, request } = usageOf(item);
  const suggest =
    ref &&
    session.capabilities.completions &&
    (async (name, value) => {
      const params = { ref, argument: { name, value }, context: { arguments: editor.read() } };
      return (
        (await session.client.request("completion/complete", params).catch(() => null))?.completion
          .values ?? []
      );
    });
  const editor = argumentsEditor(schema, parse(sessionStorage.getItem(key) ?? "{}"), suggest);
  const output = make("div", { id: "output", class: "stack", "aria-live": "polite" });
  let running;

  // The last task is remembered, so that it is still in view after the page is loaded again.
  const taskKey = `task of ${session.callerKey} ${key}`;
  const start = () => {
    if (running) return;
    sessionStorage.removeItem(taskKey);
    follow(undefined);
  };
  const follow = async (taskId) => {
    running = new AbortController();
    go.setAttribute("aria-disabled", "true");
    cancel.hidden = false;
    const task = { id: taskId, remember: (id) => sessionStorage.setItem(taskKey, id) };
    await run(item, () => request(editor.read()), task, session, output, running.signal);
    running = undefined;
    go.removeAttribute("aria-disabled");
    cancel.hidden = true;
    if (!node.contains(document.activeElement)) go.focus({ preventScroll: true });
    output.scrollIntoView({ block: "nearest" });
  };
  const go = button(verb, start, { class: "main", "aria-keyshortcuts": "Control+Enter" });
  const cancel = button("Cancel", () => running.abort(), { hidden: true });
  const keep = () => {
    try {
      sessionStorage.setItem(key, JSON.stringify(editor.read()));
    } catch {} // It is half typed, or too large to keep.
  };
  const keydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat && start();
  const hints = item.annotations ?? {};
  const effect =
    item.inputSchema &&
    (hints.readOnlyHint ? "read-only" : hints.destructiveHint ? "may destroy data" : "writes");
  const node = stack(
    row(
      make("h2", {}, item.title ?? item.name),
      effect && make("span", { class: "badge" }, effect),
    ),
    quiet(`${item.uri ?? item.uriTemplate ?? item.name} · ${cost(JSON.stringify(item).length)}`),
    make("p", { class: "text" }, item.description),
    make(
      "div",
      { class: "stack", input: keep, change: keep, keydown },
      editor.node,
      make(
        "div",
        { class: "row actions" },
        go,
        cancel,
        Object.keys(schema.properties ?? {}).length > 0 && editor.toggle,
      ),
    ),
    output,
    folded("As the client is told of it", pre(pretty(item))),
  );
  if (sessionStorage.getItem(taskKey)) follow(sessionStorage.getItem(taskKey));
  return { node, isRunning: () => Boolean(running), leave: () => running?.abort(LEFT) };
}

async function run(item, request, task, session, output, signal) {
  const began = Date.now() / 1000;
  const [events, outcome, exchanges, earlier] = [stack(), stack(), [], new Map()];
  const [bar, status] = [
    make("progress", { "aria-label": "Progress" }),
    make("span", { class: "quiet" }, "Running…"),
  ];
  const progress = row(bar, status);
  output.replaceChildren(progress, events, outcome);
  const watcher = {
    signal,
    answer: (question) => ask(question, events, earlier, signal),
    record: (exchange) =>
      exchanges.splice(exchanges.length - (exchanges.at(-1)?.isPoll ? 1 : 0), 1, exchange),
    hear: ({ method, params }) => {
      if (method === "task") {
        task.remember(params.taskId);
        status.textContent = `Task: ${params.status.replace("_", " ")}. ${params.statusMessage ?? ""}`;
      }
      if (method === "notifications/message")
        events.append(
          quiet(
            `${params.level}: ${typeof params.data === "string" ? params.data : pretty(params.data)}`,
          ),
        );
      if (method !== "notifications/progress") return;
      const [done, total] = [params.progress, params.total].map((each) =>
        Number(each?.rawJSON ?? each),
      );
      if (total) Object.assign(bar, { max: total, value: done });
      status.textContent = `${done}${total ? ` of ${total}` : ""} ${params.message ?? ""}`;
    },
  };
  const call = (method, params, schema) => session.client.call(method, params, watcher, schema);
  try {
    const [method, params] = request();
    let result = await (task.id
      ? session.client.follow(task.id, watcher)
      : call(method, params, item.inputSchema));
    const withLinks = await afterUploading(result, params.arguments, signal);
    if (withLinks) result = await call(method, { ...params, arguments: withLinks }, item.inputSchema);
    const uri = item._meta?.ui?.resourceUri;
    outcome.append(resultView(result));
    const [page] =
      (uri && !result.isError ? await call("resources/read", { uri }) : result).contents ?? [];
    if (page?.mimeType?.includes("mcp-app"))
      outcome.prepend(appView(page, call, session.tools, params.arguments, uri && result));
  } catch (error) {
    outcome.append(pre(explained(error), "error"));
  }
  progress.remove();
  const [, id = ""] = outcome.querySelector("pre.error")?.textContent.match(/incident (\w+)/) ?? [];
  const logged = await fetch(`log?since=${began}&incident=${id}`)
    .then((reply) => reply.json())
    .catch(() => ({}));
  if (logged?.text) outcome.append(make("h3", {}, "From the server's log"), pre(logged.text));
  if (exchanges.length) outcome.append(folded("Request and reply", exchanges.map(exchangeView)));
}

export function explained(error) {
  if (error === LEFT) return "Another caller was chosen.";
  if (error.name === "AbortError")
    return "Cancelled. A handler that is running stops when it next reports progress, and otherwise finishes.";
  return error instanceof TypeError && /fetch|network|load failed/i.test(error.message)
    ? "The server did not answer. It may have stopped. If the call had begun, it may have done its work."
    : error.message;
}
