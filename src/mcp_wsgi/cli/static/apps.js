// Shows a tool's MCP App in a sandbox, and plays the chat that it talks to.

import { make, quiet, stack } from "./dom.js";

const hearers = new WeakMap(); // By frame.
addEventListener("message", ({ source, data }) => {
  for (const frame of document.querySelectorAll("iframe"))
    if (frame.contentWindow === source) hearers.get(frame)?.(data);
});

function policyOf({ connectDomains, resourceDomains, frameDomains, baseUriDomains } = {}) {
  const [own, listed] = [
    (resourceDomains ?? []).join(" "),
    (origins) => origins?.join(" ") || "'none'",
  ];
  return `default-src 'none'; script-src 'unsafe-inline' ${own}; style-src 'unsafe-inline' ${own};
    img-src data: ${own}; media-src data: ${own}; font-src data: ${own}; form-action 'none';
    connect-src ${listed(connectDomains)}; frame-src ${listed(frameDomains)}; base-uri ${listed(baseUriDomains)}`;
}

// `call(method, params)` makes a request for the app. `input` and `result` are the tool call's.
export function appView(page, call, tools, input, result) {
  const frame = make("iframe", {
    src: "/dev/frame.html",
    sandbox: "allow-scripts allow-forms", // Its policy lets no form be sent, only handled.
    referrerpolicy: "no-referrer",
    title: "The tool's app",
  });
  const notes = stack();
  const post = (message) =>
    frame.contentWindow?.postMessage(JSON.parse(JSON.stringify(message)), "*");
  const notify = (name, params) =>
    post({ jsonrpc: "2.0", method: `ui/notifications/${name}`, params });
  const handlers = {
    "ui/initialize": ({ protocolVersion }) => ({
      protocolVersion,
      hostInfo: { name: "mcp-wsgi workbench", version: "1" },
      hostCapabilities: { serverTools: {}, serverResources: {} },
      hostContext: {
        theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
        displayMode: "inline",
      },
    }),
    "ui/notifications/initialized": () =>
      result && (notify("tool-input", { arguments: input }), notify("tool-result", result)),
    "ui/notifications/size-changed": ({ height }) =>
      (frame.style.height = `${Math.min(height + 2, 2000)}px`),
    "resources/read": ({ uri }) => call("resources/read", { uri }),
    "tools/call": ({ name, arguments: given }) => {
      const tool = tools.find((each) => each.name === name);
      if (!tool || tool._meta?.ui?.visibility?.includes("app") === false)
        throw new Error(`An app may not call ${name}.`);
      if (
        !tool.annotations?.readOnlyHint &&
        !confirm(`The app wants to call ${name}, which may write.`)
      )
        throw new Error("The user declined.");
      return call("tools/call", { name, arguments: given ?? {} }, tool.inputSchema);
    },
  };
  const hear = async (data) => {
    // A frame is loaded anew each time that its tool is shown, and then asks for its page.
    if (data === "empty") return post({ html: page.text, policy: policyOf(page._meta?.ui?.csp) });
    if (!data?.method) return;
    const reply = (members) =>
      data.id !== undefined && post({ jsonrpc: "2.0", id: data.id, ...members });
    try {
      const isKnown = Object.hasOwn(handlers, data.method);
      if (!isKnown)
        notes.append(quiet(`The app sent ${data.method} ${JSON.stringify(data.params ?? {})}`));
      reply({ result: isKnown ? await handlers[data.method](data.params ?? {}) : {} });
    } catch (error) {
      reply({ error: { code: -32603, message: error.message } });
    }
  };
  hearers.set(frame, hear);
  return stack(frame, notes);
}
