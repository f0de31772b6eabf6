// Forms from JSON Schema. They send exactly what was typed, and leave all judging to the server.
//
// An editor is `{node, read}`. `read()` returns its value, or `undefined` if it has none. It throws
// only for text that cannot be sent at all.

import { button, make, quiet, row, stack } from "./dom.js";
import { fileEditor, isFileSchema } from "./files.js";
import { own, parse, pretty, typeOf } from "./json.js";

const BOUNDS = {
  minimum: "≥",
  maximum: "≤",
  exclusiveMinimum: ">",
  exclusiveMaximum: "<",
  multipleOf: "multiple of",
  minLength: "length ≥",
  maxLength: "length ≤",
  minItems: "items ≥",
  maxItems: "items ≤",
  pattern: "matches",
  format: "format",
};
let lastId = 0;

// The arguments, as a form or as raw JSON. `suggest(name, typed)` offers completions.
export function argumentsEditor(schema, initial, suggest) {
  const place = { root: schema, name: "", suggest };
  const [holder, problem] = [stack(), make("p", { class: "error", role: "alert" })];
  // What was typed earlier may name a parameter that is gone.
  let editor = objectEditor(schema, initial ?? {}, { ...place, dropsUnknown: true });
  const toggle = button(
    "Raw JSON",
    () => {
      try {
        const [value, isRaw] = [
          editor.read() ?? {},
          toggle.getAttribute("aria-pressed") === "true",
        ];
        if (typeOf(value) !== "object") throw new Error("The arguments must be one JSON object.");
        editor = isRaw
          ? objectEditor(schema, value, place)
          : jsonEditor(value, { name: "arguments" });
        toggle.setAttribute("aria-pressed", !isRaw);
        holder.replaceChildren(editor.node);
        problem.textContent = "";
      } catch (error) {
        problem.textContent = error.message;
      }
    },
    { "aria-pressed": "false" },
  );
  holder.append(editor.node);
  return { node: stack(holder, problem), toggle, read: () => editor.read() ?? {} };
}

function resolved(schema, root, hops = 20) {
  if (typeOf(schema) !== "object") return {};
  const { $ref, allOf, ...rest } = schema;
  if (!hops || !($ref || allOf)) return rest;
  const steps = ($ref ?? "")
    .split("/")
    .slice(1)
    .map((each) => decodeURIComponent(each).replaceAll("~1", "/"));
  const parts = [$ref && steps.reduce(own, root), ...(allOf ?? [])].map((each) =>
    resolved(each, root, hops - 1),
  );
  return [...parts, rest].reduce((a, b) => ({
    ...a,
    ...b,
    ...(a.properties && { properties: { ...a.properties, ...b.properties } }),
    ...(a.required && { required: [...a.required, ...(b.required ?? [])] }),
  }));
}

function choicesOf(schema) {
  const titled = schema.oneOf ?? schema.anyOf;
  if (titled?.every((each) => each.const !== undefined))
    return titled.map((each) => [each.const, each.title]);
  const values =
    schema.const !== undefined
      ? [schema.const]
      : schema.type === "boolean"
        ? [true, false]
        : schema.enum;
  return values?.map((value, index) => [value, schema.enumNames?.[index]]);
}

function branchesOf(schema, root) {
  const { anyOf, oneOf, description, ...rest } = schema;
  const listed =
    anyOf ?? oneOf ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ type })));
  return listed && listed.map((each) => resolved({ allOf: [rest, each] }, root));
}

function fits(schema, value) {
  const [choices, kind] = [choicesOf(schema), typeOf(value)];
  if (choices) return choices.some(([each]) => pretty(each) === pretty(value));
  if (kind === "object" && schema.properties) {
    const tags = Object.entries(schema.properties).filter(([, each]) => each.const !== undefined);
    if (tags.some(([name, each]) => own(value, name) !== each.const)) return false;
  }
  return kind === (schema.type === "integer" ? "number" : schema.type);
}

function editorFor(given, initial, place) {
  const schema = resolved(given, place.root);
  const [choices, branches] = [choicesOf(schema), branchesOf(schema, place.root)];
  if (isFileSchema(schema)) return fileEditor(initial, place);
  if (branches && !choices) return unionEditor(branches, initial, place);
  if (initial !== undefined && !fits(schema, initial)) return jsonEditor(initial, place);
  if (choices) return choiceEditor(choices, initial, place);
  if (schema.type === "null") return { node: quiet("null"), read: () => null };
  if (schema.type === "string") return textEditor(schema, initial, place);
  if (["integer", "number"].includes(schema.type)) return numberEditor(initial, place);
  if (schema.type === "array") return arrayEditor(schema, initial, place);
  if (!schema.properties) return jsonEditor(initial, place);
  const { node, read } = objectEditor(schema, initial ?? {}, place);
  return { node: make("div", { class: "nested" }, node), read };
}

const control = (tag, { name, id }, more) =>
  make(tag, { name, id, "aria-label": name, spellcheck: "false", autocomplete: "off", ...more });

function jsonEditor(initial, place) {
  const node = control("textarea", place, { rows: 1, placeholder: "JSON" });
  node.value = pretty(initial) ?? "";
  const read = () => {
    try {
      return node.value.trim() ? parse(node.value) : undefined;
    } catch (error) {
      throw new Error(`${place.name} is not JSON: ${error.message}`);
    }
  };
  return { node, read };
}

function numberEditor(initial, place) {
  const node = control("input", place, {
    type: "text",
    inputmode: "decimal",
    value: pretty(initial),
  });
  const read = () => {
    const text = node.value.trim();
    // Anything else goes as the text that it is, and the server says what it wants.
    return /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text)
      ? JSON.rawJSON(text)
      : text || undefined;
  };
  return { node, read };
}

function textEditor(schema, initial, place) {
  const node = control("textarea", place, { rows: 1 });
  const offers = row();
  node.value = initial ?? "";
  const use = (text) => {
    node.value = text;
    node.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const offer = async () => {
    const typed = node.value;
    const values = await place.suggest(place.name, typed);
    const choose = (each) =>
      button(each, () => (use(each), node.focus()), { "aria-label": `Use ${each}` });
    if (typed === node.value)
      offers.replaceChildren(
        ...values
          .filter((each) => each !== typed)
          .slice(0, 12)
          .map(choose),
      );
  };
  if (place.suggest) for (const name of ["focus", "input"]) node.addEventListener(name, offer);
  if (schema.format === "binary" || schema.contentEncoding === "base64") {
    const reader = Object.assign(new FileReader(), {
      onload: () => use(reader.result.split(",")[1] ?? ""),
    });
    const change = ({ target }) => target.files[0] && reader.readAsDataURL(target.files[0]);
    offers.append(
      make("input", { type: "file", "aria-label": `A file for ${place.name}`, change }),
    );
  }
  return { node: make("div", { class: "field" }, node, offers), read: () => node.value };
}

function choiceEditor(choices, initial, place) {
  const labels = choices.map(
    ([value, title]) => title ?? (typeof value === "string" && value ? value : pretty(value)),
  );
  const node = control("select", place);
  node.append(
    make("option", { value: "" }, "Choose…"),
    ...labels.map((label) => make("option", {}, label)),
  );
  node.selectedIndex =
    choices.length === 1 ? 1 : 1 + choices.findIndex(([each]) => pretty(each) === pretty(initial));
  return { node, read: () => choices[node.selectedIndex - 1]?.[0] };
}

function unionEditor(every, initial, place) {
  // A decimal may be a number or text, and the server reads a number as a float, which loses digits.
  const isDecimal = every.some((each) => each.pattern?.startsWith("^[+-]?[0-9]"));
  const branches = every.filter((each) => !isDecimal || each.type !== "number");
  if (isDecimal && typeOf(initial) === "number") initial = pretty(initial);
  if (branches.length === 1) return editorFor(branches[0], initial, place);
  let index = branches.findIndex((each) => fits(each, initial));
  if (initial !== undefined && index < 0) return jsonEditor(initial, place);
  index = Math.max(0, index);
  const editors = [];
  const holder = stack();
  const show = (value) => {
    editors[index] ??= editorFor(branches[index], value, place);
    holder.replaceChildren(editors[index].node);
  };
  const label = (each) =>
    Object.values(each.properties ?? {}).find((tag) => tag.const)?.const ??
    each.title ??
    each.type ??
    "any";
  const change = ({ target }) => ((index = target.selectedIndex), show());
  const options = branches.map((each, n) =>
    make("option", { selected: n === index }, `as ${label(each)}`),
  );
  show(initial);
  const select = make("select", { "aria-label": `The type of ${place.name}`, change }, options);
  return {
    node: make("div", { class: "field" }, holder, select),
    read: () => editors[index].read(),
  };
}

function arrayEditor(schema, initial, place) {
  const [items, list] = [[], stack()];
  const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));
  let count = 0;
  const add = (value) => {
    const name = `${place.name}[${count++}]`;
    const item = editorFor(schema.prefixItems?.[items.length] ?? schema.items, value, {
      root: place.root,
      dropsUnknown: place.dropsUnknown,
      name,
    });
    const remove = () => (
      items.splice(items.indexOf(item), 1),
      node.remove(),
      more.focus(),
      changed()
    );
    const node = stack(item.node, button("Remove", remove, { "aria-label": `Remove ${name}` }));
    items.push(Object.assign(item, { name }));
    list.append(node);
    return node;
  };
  const click = () => (add().querySelector("input, textarea, select, button").focus(), changed());
  const more = make(
    "button",
    { type: "button", "aria-label": `Add to ${place.name}`, click },
    "Add",
  );
  for (const value of initial ?? schema.prefixItems?.map(() => undefined) ?? []) add(value);
  const read = () =>
    items.map((item) => {
      const value = item.read();
      if (value === undefined) throw new Error(`${item.name} is empty. Fill it in, or remove it.`);
      return value;
    });
  return { node: make("div", { class: "nested stack" }, list, more), read };
}

function objectEditor(schema, initial, place) {
  const { properties = {}, required = [], additionalProperties } = resolved(schema, place.root);
  const fields = Object.entries(properties).map(([key, inner]) => {
    const name = place.name ? `${place.name}.${key}` : key;
    return [key, field(key, inner, required.includes(key), own(initial, key), { ...place, name })];
  });
  const keepsOthers = !place.dropsUnknown || additionalProperties !== false;
  const extra = Object.entries(initial).filter(
    ([key]) => keepsOthers && !Object.hasOwn(properties, key),
  );
  const name = `other members of ${place.name || "the arguments"}`;
  const others =
    (extra.length > 0 || additionalProperties) &&
    jsonEditor(extra.length ? Object.fromEntries(extra) : undefined, { name });
  const read = () => {
    const rest = (others && others.read()) || {};
    if (typeOf(rest) !== "object") throw new Error(`The ${name} must be a JSON object.`);
    const given = fields
      .map(([key, each]) => [key, each.read()])
      .filter(([, value]) => value !== undefined);
    return Object.fromEntries([...given, ...Object.entries(rest)]);
  };
  return {
    node: stack(
      fields.map(([, each]) => each.node),
      others && [quiet("Other members"), others.node],
    ),
    read,
  };
}

// An optional field is sent only while its box is ticked, which typing does and clearing undoes.
// To send "", tick it by hand.
function field(key, given, isRequired, initial, place) {
  const [schema, id] = [resolved(given, place.root), `field-${++lastId}`];
  const send = make("input", {
    type: "checkbox",
    checked: initial !== undefined,
    "aria-label": `Send ${place.name}`,
  });
  const input = ({ target }) => {
    const isCleared = target.id === id && target.value === "";
    send.checked = !isCleared;
  };
  const holder = make("div", { input });
  let editor;
  const build = () => {
    editor ??= editorFor(schema, initial, { ...place, id });
    holder.replaceChildren(editor.node);
  };
  // An object may hold itself, so an optional one is drawn only once it is wanted.
  const isDeep = (branchesOf(schema, place.root) || [schema]).some(
    (each) => each.properties && !isFileSchema(each),
  );
  if (isDeep && !send.checked && (!isRequired || place.name.split(".").length > 8))
    send.addEventListener("change", build, { once: true });
  else build();
  const kinds = (branchesOf(schema, place.root) || [schema]).map((each) => each.type ?? "any");
  const bounds = Object.entries(BOUNDS).filter(([name]) => schema[name] !== undefined);
  const facts = [
    [...new Set(kinds)].join(" or "),
    isRequired ? "required" : "optional",
    ...bounds.map(([name, words]) => `${words} ${schema[name].rawJSON ?? schema[name]}`),
    ...("default" in schema ? [`default ${JSON.stringify(schema.default)}`] : []),
  ];
  const hasBox = !isRequired || !editor;
  const head = row(
    hasBox && send,
    make("label", { for: id }, key),
    make("span", { class: "quiet" }, facts.join(" · ")),
  );
  const about = [
    schema.title?.toLowerCase() !== key.replaceAll("_", " ") && schema.title,
    schema.description,
  ];
  const node = make(
    "div",
    { class: "field" },
    head,
    quiet(about.filter(Boolean).join(". ")),
    holder,
  );
  return { node, read: () => (!hasBox || send.checked ? editor.read() : undefined) };
}
