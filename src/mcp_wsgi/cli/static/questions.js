// Puts a server's question to the user, and gives back the answer.

import { button, make, pre, row, stack } from "./dom.js";
import { argumentsEditor } from "./editors.js";
import { pretty } from "./json.js";

const STARTS = {
  "roots/list": { roots: [] },
  "sampling/createMessage": {
    role: "assistant",
    model: "workbench",
    content: { type: "text", text: "" },
  },
};

// `earlier` holds this call's answers by their question, for when the server refuses one.
export function ask({ method, params = {} }, holder, earlier, signal) {
  const [isForm, refused] = [method === "elicitation/create", params._meta?.["mcp-wsgi/refused"]];
  const key = pretty([method, params.message, params.requestedSchema]);
  const schema = isForm ? (params.requestedSchema ?? {}) : { additionalProperties: true };
  const defaults = Object.entries(schema.properties ?? {}).map(([name, each]) => [
    name,
    each.default,
  ]);
  const editor = argumentsEditor(
    schema,
    earlier.get(key) ?? STARTS[method] ?? Object.fromEntries(defaults),
  );
  const problem = make(
    "p",
    { class: "error text", role: "alert" },
    refused && `That answer was refused:\n${refused.join("\n")}`,
  );
  return new Promise((resolve, reject) => {
    const finish = (answer) => {
      node.replaceWith(
        make(
          "p",
          { class: "quiet text" },
          `${params.message ?? method} → ${answer.action ?? "answered"}`,
        ),
      );
      resolve(answer);
    };
    const accept = () => {
      try {
        const content = editor.read();
        earlier.set(key, content);
        finish(
          !isForm ? content : params.url ? { action: "accept" } : { action: "accept", content },
        );
      } catch (error) {
        problem.textContent = error.message;
      }
    };
    const link = /^https?:/.test(params.url)
      ? make("a", { href: params.url, target: "_blank", rel: "noreferrer" }, params.url)
      : params.url;
    const node = make(
      "section",
      { class: "question stack", tabindex: -1, "aria-label": "A question" },
      make(
        "h3",
        { class: "text" },
        params.message ?? `The server sends ${method}. Write the client's response.`,
      ),
      !isForm && pre(pretty(params)),
      link && make("p", {}, link),
      editor.node,
      problem,
      row(
        button("Accept", accept, { class: "main" }),
        isForm && button("Decline", () => finish({ action: "decline" })),
      ),
    );
    signal.addEventListener("abort", () => (node.remove(), reject(signal.reason)));
    holder.append(node);
    (node.querySelector("input[type=text], textarea, select") ?? node).focus(); // Never Accept itself.
    node.scrollIntoView({ block: "center" });
  });
}
