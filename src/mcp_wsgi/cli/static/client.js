// An MCP client, for every revision that the server serves.

import { own, parse } from "./json.js";

const META = "io.modelcontextprotocol/";
const INFO = { name: "mcp-wsgi workbench", version: "1" };
const CAPABILITIES = {
  elicitation: { form: {}, url: {} },
  sampling: {},
  roots: {},
  extensions: { [`${META}tasks`]: {}, [`${META}ui`]: { mimeTypes: ["text/html;profile=mcp-app"] } },
};
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let lastId = 0;

// Why a call is no longer followed when another caller is chosen. Its task goes on.
export const LEFT = "left";
const TRIES_WHILE_RELOADING = 120;

// A `watcher` has `signal`, `hear(message)`, `answer(request)` and `record(sent, received)`.
export class Client {
  constructor(version, headers) {
    this.version = version;
    this.headers = headers;
    this.hasHandshake = version < "2026";
  }

  async connect() {
    if (!this.hasHandshake) return (await this.request("server/discover")).capabilities;
    const hello = { protocolVersion: this.version, capabilities: CAPABILITIES, clientInfo: INFO };
    const { capabilities } = await this.request("initialize", hello);
    await this.notify("notifications/initialized");
    return capabilities;
  }

  async list(method, member) {
    const entries = [];
    let cursor;
    do {
      const page = await this.request(method, { cursor });
      entries.push(...page[member]);
      cursor = page.nextCursor;
    } while (cursor);
    return entries;
  }

  // A request, through all of its questions and to the end of its task.
  async call(method, params, watcher, schema) {
    const headers = Object.fromEntries(mirrored(schema, params.arguments));
    let result = await this.request(method, params, watcher, headers);
    while (result.resultType === "input_required") {
      // The server has sealed what it asked, so an answer counts for that very question.
      const inputResponses = await answers(result.inputRequests, watcher);
      const again = { ...params, inputResponses, requestState: result.requestState };
      result = await this.request(method, again, watcher, headers);
    }
    return result.resultType === "task" ? this.follow(result.taskId, watcher) : result;
  }

  async follow(taskId, watcher) {
    const which = { taskId };
    const calm = { ...watcher, signal: undefined }; // After a Cancel, only the task can say how it ended.
    let isCancelled = false;
    for (let wait = 100; ; wait = Math.min(wait * 1.5, 1000)) {
      if (watcher.signal.reason === LEFT) throw LEFT;
      if (watcher.signal.aborted && !isCancelled) {
        isCancelled = true;
        await this.request("tasks/cancel", which, calm);
      }
      const task = await this.#poll(which, calm);
      watcher.hear({ method: "task", params: task });
      if (task.status === "completed") return task.result;
      if (task.status === "failed") throw new Error(task.error.message);
      if (task.status === "cancelled") throw new Error("The task was cancelled.");
      if (task.status === "input_required" && !isCancelled) {
        const inputResponses = await answers(task.inputRequests, watcher).catch(() => null);
        if (inputResponses) await this.request("tasks/update", { ...which, inputResponses }, calm);
      }
      await pause(wait);
    }
  }

  // A task outlasts a reload of the server, during which nothing answers.
  async #poll(which, watcher) {
    for (let tries = 1; ; tries++) {
      try {
        return await this.request("tasks/get", which, { ...watcher, isPoll: true });
      } catch (error) {
        const isAway = error instanceof TypeError || error.message.startsWith("HTTP 503");
        if (!isAway || tries === TRIES_WHILE_RELOADING) throw error;
        await pause(500);
      }
    }
  }

  notify(method, params) {
    return this.#send({ jsonrpc: "2.0", method, params }, {}, {}).next();
  }

  async request(method, params = {}, watcher = {}, more = {}) {
    const id = ++lastId;
    const _meta = { progressToken: id };
    const headers = { ...more };
    if (!this.hasHandshake) {
      Object.assign(_meta, {
        [`${META}protocolVersion`]: this.version,
        [`${META}clientInfo`]: INFO,
        [`${META}clientCapabilities`]: CAPABILITIES,
        [`${META}logLevel`]: "debug",
      });
      const name = params.name ?? params.uri ?? params.taskId;
      Object.assign(headers, { "Mcp-Method": method }, name && { "Mcp-Name": headerValue(name) });
    }
    const cancel = () => this.notify("notifications/cancelled", { requestId: id });
    if (this.hasHandshake) watcher.signal?.addEventListener("abort", cancel);
    const stream = {};
    let messages = this.#send(
      { jsonrpc: "2.0", id, method, params: { ...params, _meta } },
      headers,
      watcher,
      stream,
    );
    for (;;) {
      for await (const message of messages) {
        if (message.error) throw new Error(`${message.error.message} (${message.error.code})`);
        if (message.result) return message.result;
        if (message.id === undefined) watcher.hear?.(message);
        else
          await this.#send(
            { jsonrpc: "2.0", id: message.id, result: await watcher.answer(message) },
            {},
            watcher,
          ).next();
      }
      // An older revision ends its stream at a question, and we come back for the rest.
      if (!stream.lastId) throw new Error("The reply ended before its result.");
      await pause(200);
      messages = this.#send(undefined, { "Last-Event-ID": stream.lastId }, watcher, stream);
    }
  }

  // Yields each message of the reply as it arrives.
  async *#send(message, more, watcher, stream = {}) {
    const headers = {
      "Content-Type": "application/json",
      Accept: "application/json, text/event-stream",
      "MCP-Protocol-Version": this.version,
      ...(this.session && { "Mcp-Session-Id": this.session }),
      ...this.headers,
      ...more,
    };
    const body = message && JSON.stringify(message);
    const exchange = { headers, body, status: "No reply", reply: "", isPoll: watcher.isPoll };
    watcher.record?.(exchange);
    const response = await fetch("mcp", {
      method: body ? "POST" : "GET",
      headers,
      body,
      signal: watcher.signal,
      redirect: "error",
    });
    this.session ??= response.headers.get("Mcp-Session-Id");
    exchange.status = `${response.status} ${response.statusText}`;
    const type = response.headers.get("Content-Type") ?? "";
    if (!type.startsWith("text/event-stream")) {
      exchange.reply = await response.text();
      const reply = type.includes("json") && exchange.reply ? parse(exchange.reply) : null;
      if (!response.ok) throw new Error(`HTTP ${exchange.status}. ${reply?.error?.message ?? ""}`);
      if (reply) yield reply;
      return;
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unread = "";
    for (let chunk; !(chunk = await reader.read()).done;) {
      exchange.reply += chunk.value;
      const lines = (unread + chunk.value).split("\n");
      unread = lines.pop();
      for (const line of lines) {
        if (line.startsWith("id: ")) stream.lastId = line.slice(4);
        if (line.startsWith("data: {")) yield parse(line.slice(6));
      }
    }
  }
}

async function answers(requests, watcher) {
  const given = [];
  for (const [key, request] of Object.entries(requests ?? {}))
    given.push([key, await watcher.answer(request)]);
  return Object.fromEntries(given);
}

// The arguments that a tool wants repeated in headers.
function* mirrored(schema, values) {
  for (const [name, inner] of Object.entries(schema?.properties ?? {})) {
    const value = own(values, name);
    if (value === undefined || value === null) continue;
    if (inner["x-mcp-header"]) yield [`Mcp-Param-${inner["x-mcp-header"]}`, headerValue(value)];
    yield* mirrored(inner, value);
  }
}

function headerValue(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  if (/^[ -~]*$/.test(text) && text === text.trim() && !text.startsWith("=?")) return text;
  return `=?base64?${btoa(String.fromCharCode(...new TextEncoder().encode(text)))}?=`;
}
