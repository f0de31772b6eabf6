// The workbench's frame: who is calling, what the server offers, and whether it is still there.

import { Client } from "./client.js";
import { button, copyButton, cost, make, pre, quiet, row, stack } from "./dom.js";
import { explained, panel } from "./panel.js";

const KINDS = {
  Tools: [["tools/list", "tools"]],
  Resources: [
    ["resources/list", "resources"],
    ["resources/templates/list", "resourceTemplates"],
  ],
  Prompts: [["prompts/list", "prompts"]],
};
const MOST_SHOWN = 200;
const MOST_SEARCHED = 50;
const PAUSE_IN_TYPING = 350;
const $ = (id) => document.getElementById(id);
const idOf = (item) => item.uri ?? item.uriTemplate ?? item.name;

// What the user has chosen. It outlasts a reload of the server, and of the page.
const chosen = JSON.parse(sessionStorage.getItem("chosen")) ?? { kind: "Tools", search: "" };
// Each run of `serve` has its own path, and starts with the caller that its command line names.
if (chosen.path !== location.pathname)
  Object.assign(chosen, { path: location.pathname, caller: undefined });
const remember = () => sessionStorage.setItem("chosen", JSON.stringify(chosen));
const session = { capabilities: {}, tools: [] };
const panels = new Map(); // A call goes on while another panel is looked at.
const searches = new Map(); // What the server has found, by query.
let [about, lists, failure, generation] = [undefined, {}, "", undefined];

function callerHeaders() {
  const { token, user = "", scopes = "", isAnonymous } = chosen.caller ?? {};
  if (token && !/^[!-~]*$/.test(token.trim()))
    throw new Error("A token has only ASCII characters, and no spaces. This one has others.");
  if (token) return { Authorization: `Bearer ${token.trim()}` };
  return isAnonymous
    ? {}
    : { "X-Workbench-Caller": encodeURIComponent(JSON.stringify({ user, scopes })) };
}

async function describe(headers) {
  const described = await (await fetch("about", { headers })).json();
  if (described.failure) throw new Error(described.failure);
  return described;
}

// Nothing of one caller's may show as another's, or go on in their name.
function leaveTheEarlierCaller() {
  const callerKey = JSON.stringify([chosen.path, chosen.caller]);
  if (callerKey === session.callerKey) return;
  session.callerKey = callerKey;
  for (const each of panels.values()) each.leave();
  panels.clear();
}

async function load() {
  [failure, lists] = ["", {}];
  searches.clear();
  try {
    about ??= await describe({});
    chosen.caller ??= about.firstCaller;
    leaveTheEarlierCaller();
    about.caller = { error: "There is no caller." };
    about = await describe(callerHeaders());
    const version = about.versions.includes(chosen.version) ? chosen.version : about.versions[0];
    session.client = new Client(version, callerHeaders());
    if (about.caller.error && !chosen.caller.token) throw new Error(about.caller.error);
    session.capabilities = await session.client.connect();
    for (const [kind, methods] of Object.entries(KINDS)) {
      if (session.capabilities[kind.toLowerCase()])
        lists[kind] = (
          await Promise.all(methods.map((each) => session.client.list(...each)))
        ).flat();
    }
  } catch (error) {
    failure = explained(error);
  }
  session.tools = lists.Tools ?? [];
  if (about) drawFrame();
  await drawList();
  drawDetail();
}

function drawFrame() {
  const { label, scopes, error } = about.caller;
  document.title = `${about.name} · Workbench`;
  $("server").textContent = about.name;
  const held = scopes?.length
    ? `the scopes ${scopes.slice(0, 12).join(" ")}${scopes.length > 12 ? " and more" : ""}`
    : "no scopes";
  $("caller").textContent =
    error ?? `Calls are real. The caller is ${label ?? "anonymous"}, with ${held}.`;
  $("kinds").replaceChildren(
    ...Object.keys(KINDS).map((kind) =>
      button(kind, () => ((chosen.kind = kind), remember(), drawList()), { "data-kind": kind }),
    ),
  );
  const open = (page) => () => (
    (chosen.open = { page }),
    remember(),
    drawDetail(),
    markOpen(),
    $("detail").focus()
  );
  $("pages").replaceChildren(
    button("Caller", open("caller")),
    button("Connect", open("connect")),
    button(`Problems (${about.warnings.length})`, open("problems")),
  );
}

// A deferred tool is in no listing, so it is looked for as the assistant would.
// Each search is a call, which a rate limit counts.
async function searched(query) {
  if (!query.trim() || !session.tools.some((each) => each.name === "search_tools")) return [];
  if (!searches.has(query)) {
    const call = { name: "search_tools", arguments: { query, limit: MOST_SEARCHED } };
    const found = await session.client.request("tools/call", call);
    if (found.isError) throw new Error(found.content[0].text);
    searches.set(query, found.structuredContent.tools);
  }
  return searches.get(query);
}

function matches() {
  const [all, words] = [lists[chosen.kind] ?? [], chosen.search.toLowerCase().split(/\s+/)];
  const matching = (text) =>
    all.filter((each) => words.every((word) => text(each).toLowerCase().includes(word)));
  return [
    ...new Set([
      ...matching(idOf),
      ...matching((each) => `${idOf(each)} ${each.title} ${each.description}`),
    ]),
  ];
}

async function drawList(wait = 0) {
  const { kind, search } = chosen;
  const isCurrent = () => kind === chosen.kind && search === chosen.search;
  drawItems(matches());
  if (wait) await new Promise((resolve) => setTimeout(resolve, wait));
  if (kind !== "Tools" || !isCurrent()) return;
  try {
    const deferred = await searched(search);
    const note = deferred.length < MOST_SEARCHED ? "" : ` A search gives the best ${MOST_SEARCHED}.`;
    if (deferred.length && isCurrent()) drawItems([...matches(), ...deferred], note);
  } catch (error) {
    if (isCurrent()) drawItems(matches(), ` The search failed: ${explained(error)}`);
  }
}

function drawItems(found, note = "") {
  const [kind, all] = [chosen.kind, lists[chosen.kind] ?? []];
  for (const each of $("kinds").children)
    each.setAttribute("aria-pressed", each.dataset.kind === kind);
  const unlisted =
    kind === "Tools" && about?.toolCount > all.length
      ? ` Deferred, or hidden from this caller: ${about.toolCount - all.length}.`
      : "";
  const cut = found.length > MOST_SHOWN ? ` Search to see beyond the first ${MOST_SHOWN}.` : "";
  $("count").className = failure ? "error" : "quiet";
  $("count").textContent =
    failure ||
    (all.length ? `${all.length} listed: ${cost(JSON.stringify(all).length)}.` : "None is listed.") +
      unlisted +
      cut +
      note;
  $("items").replaceChildren(
    ...found.slice(0, MOST_SHOWN).map((item) =>
      button(
        idOf(item),
        () => {
          chosen.open = { kind, id: idOf(item) };
          remember();
          show(item);
          markOpen();
          $("detail").focus({ preventScroll: true });
        },
        { title: item.description?.slice(0, 300) },
      ),
    ),
  );
  markOpen();
}

function markOpen() {
  for (const each of $("items").children)
    each.setAttribute("aria-current", each.textContent === chosen.open?.id);
}

function show(item) {
  const [key, text] = [`${chosen.open.kind} ${idOf(item)}`, JSON.stringify(item)];
  const earlier = panels.get(key);
  if (earlier?.text !== text && !earlier?.isRunning())
    panels.set(key, { text, ...panel(item, key, session) });
  if ($("detail").firstChild !== panels.get(key).node)
    $("detail").replaceChildren(panels.get(key).node);
}

async function drawDetail() {
  const { page, kind, id } = chosen.open ?? {};
  if (page && about) return $("detail").replaceChildren(PAGES[page]());
  const isIt = (each) => idOf(each) === id;
  try {
    const item = lists[kind]?.find(isIt) ?? (kind === "Tools" && (await searched(id)).find(isIt));
    if (item) return show(item);
  } catch (error) {
    return $("detail").replaceChildren(pre(explained(error), "error"));
  }
  $("detail").replaceChildren(
    quiet(
      id
        ? `${id} is not offered to this caller.`
        : "Choose something from the list. Press / to search.",
    ),
  );
}

function callerPage() {
  const fields = {};
  const input = (name, label, note, more) => {
    fields[name] = make("input", {
      type: "text",
      name,
      id: name,
      value: chosen.caller[name],
      autocomplete: "off",
      ...more,
    });
    return make(
      "div",
      { class: "field" },
      make("label", { for: name }, label),
      quiet(note),
      fields[name],
    );
  };
  const anonymous = make("input", {
    type: "checkbox",
    checked: Boolean(chosen.caller.isAnonymous),
  });
  const versions = make(
    "select",
    {},
    about.versions.map((each) =>
      make("option", { selected: each === session.client?.version }, each),
    ),
  );
  const use = async () => {
    chosen.caller = {
      ...Object.fromEntries(Object.entries(fields).map(([name, each]) => [name, each.value])),
      isAnonymous: anonymous.checked,
    };
    chosen.version = versions.value;
    remember();
    await load();
    $("search").focus();
  };
  return make(
    "div",
    {
      class: "stack",
      keydown: (event) => event.key === "Enter" && event.target.type === "text" && use(),
    },
    make("h2", {}, "Who is calling"),
    about.users && [
      input("user", "User", "It has its own permissions as scopes, unless you give some.", {
        list: "users",
      }),
      make(
        "datalist",
        { id: "users" },
        about.users.map((value) => make("option", { value })),
      ),
    ],
    input(
      "scopes",
      "Scopes",
      `* is every scope. The tools ask for: ${about.knownScopes.join(" ") || "none"}`,
    ),
    about.takesTokens &&
      input("token", "Token", "In place of the above. The endpoint's own authenticator checks it."),
    make("label", {}, anonymous, " Nobody: an anonymous caller"),
    make("label", {}, "Revision of the protocol ", versions),
    button("Use this caller", use, { class: "main" }),
  );
}

const PAGES = {
  caller: callerPage,
  connect: () =>
    stack(
      make("h2", {}, "Connect a client"),
      about.configurations.flatMap(({ client, place, text }) => [
        row(make("h3", {}, client), quiet(place), copyButton(text)),
        pre(text),
      ]),
    ),
  problems: () =>
    stack(
      make("h2", {}, "What clients would reject"),
      about.warnings.length
        ? make(
            "ul",
            {},
            about.warnings.map((each) => make("li", {}, each)),
          )
        : quiet("Nothing."),
    ),
};

async function watch() {
  const status = await fetch("status")
    .then((reply) => reply.json())
    .catch(() => null);
  const problem =
    status?.problem &&
    `The source has an error, so the earlier code is still running.\n\n${status.problem}`;
  const text = status
    ? (status.isReloading ? "The source has changed. Reloading…" : problem)
    : "The server has stopped, or is reloading. If you start it again, open the new address that it prints.";
  if ($("banner").textContent !== text) $("banner").textContent = text;
  $("banner").hidden = !text;
  if (status && status.generation !== generation) {
    generation = status.generation;
    await load();
  }
  setTimeout(watch, 700);
}

$("search").value = chosen.search;
$("search").addEventListener(
  "input",
  () => ((chosen.search = $("search").value), remember(), drawList(PAUSE_IN_TYPING)),
);
$("search").addEventListener("keydown", async ({ key }) => {
  if (key !== "Enter") return;
  if (!matches().length) await drawList(); // Only the server's own search can find it.
  $("items").firstChild?.click();
});
// The arrows move through the list, and Tab leaves it, however long it is.
$("items").addEventListener("keydown", (event) => {
  const edge = event.shiftKey ? $("search") : $("pages").firstChild;
  const next = {
    ArrowDown: event.target.nextSibling,
    ArrowUp: event.target.previousSibling,
    Tab: edge,
  }[event.key];
  if (next) (event.preventDefault(), next.focus());
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select"))
    (event.preventDefault(), $("search").focus());
});
watch();
