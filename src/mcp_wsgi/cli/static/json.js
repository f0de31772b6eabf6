// JSON whose numbers keep their spelling. JavaScript would round 9007199254740993.

export const parse = (text) =>
  JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );

export const pretty = (value) => JSON.stringify(value, null, 2);

export function typeOf(value) {
  if (value === null) return "null";
  if (JSON.isRawJSON(value)) return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

// A member that the object itself has. It may be called `constructor`.
export const own = (object, name) =>
  object && Object.hasOwn(object, name) ? object[name] : undefined;
