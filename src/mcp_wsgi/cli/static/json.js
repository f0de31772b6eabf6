// JSON as it was written. JavaScript would round 9007199254740993, and sort the keys 30, 10, 20.

const STRING = /"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?/g;
const MARK = "\u{10FFFF}"; // It goes before a key of digits, which then keeps its place.

export function parse(text) {
  const hasSuchKeys = /"\d+"\s*:/.test(text);
  const mark = (all, key, colon) => (colon && /^\d+$/.test(key) ? `"${MARK}${key}":` : all);
  return JSON.parse(hasSuchKeys ? text.replace(STRING, mark) : text, (_, value, { source }) => {
    if (typeof value === "number" && String(value) !== source) return JSON.rawJSON(source);
    if (!hasSuchKeys || typeOf(value) !== "object") return value;
    return inOrder(Object.entries(value).map(([key, inner]) => [key.replace(MARK, ""), inner]));
  });
}

// An object that lists its keys as they were given.
export function inOrder(entries) {
  const keys = entries.map(([key]) => key);
  const ownKeys = (object) =>
    [...new Set([...keys, ...Object.keys(object)])].filter((key) => Object.hasOwn(object, key));
  return new Proxy(Object.fromEntries(entries), { ownKeys });
}

export const pretty = (value) => JSON.stringify(value, null, 2);

export function typeOf(value) {
  if (value === null) return "null";
  if (JSON.isRawJSON(value)) return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

// A member that the object itself has. It may be called `constructor`.
export const own = (object, name) =>
  object && Object.hasOwn(object, name) ? object[name] : undefined;
