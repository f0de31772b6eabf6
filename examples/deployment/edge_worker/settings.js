// Reads the Worker's settings. An error names the setting and never quotes its value.

export class InvalidSetting extends Error {}

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

export function readSettings(env) {
  const read = (name, fallback, parse) => {
    const value = parse(String(env[name] ?? "").trim() || fallback);
    if (value === undefined) throw new InvalidSetting(name);
    return value;
  };
  const limiter = env.MCP_RATE_LIMITER;
  if (limiter !== undefined && typeof limiter.limit !== "function") {
    throw new InvalidSetting("MCP_RATE_LIMITER");
  }
  return {
    limiter,
    tokens: read("MCP_TOKEN", "", tokens),
    secret: read("ORIGIN_SECRET", "", matching(/^[!-~]{32,}$/)),
    secretHeader: read("ORIGIN_SECRET_HEADER", "X-Mcp-Origin-Secret", matching(/^[A-Za-z0-9-]+$/)),
    url: read("ORIGIN_URL", "", secureUrl),
    origins: read("ALLOWED_ORIGINS", "", origins),
    maxBodyBytes: Number(read("MAX_BODY_BYTES", "1048576", matching(/^[1-9][0-9]{0,7}$/))),
    forwardsAuthorization:
      read("FORWARD_AUTHORIZATION", "false", matching(/^(true|false)$/)) === "true",
  };
}

const matching = (pattern) => (text) => (pattern.test(text) ? text : undefined);
const split = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

function tokens(text) {
  const listed = split(text);
  return listed.length > 0 && listed.every(matching(/^[!-~]{16,}$/)) ? listed : undefined;
}

function secureUrl(text) {
  const url = URL.parse(text);
  const isLocal = url?.protocol === "http:" && LOOPBACK.includes(url.hostname);
  return (url?.protocol === "https:" || isLocal) && !url.username && !url.password
    ? url
    : undefined;
}

function origins(text) {
  const urls = split(text).map((item) => URL.parse(item));
  const isOrigin = (url) => url?.href === `${url?.origin}/` && !url.host.includes("*");
  return urls.every(isOrigin) ? urls.map((url) => url.origin) : undefined;
}
