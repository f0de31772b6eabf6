// A Cloudflare Worker that admits MCP requests at the edge and relays them to the Python origin.

import { InvalidSetting, readSettings } from "./settings.js";

const RELAYED =
  /^(accept|content-type|last-event-id|mcp-(protocol-version|session-id|method|name|param-[\w!#$%&'*+.^`|~-]+))$/;
const RETURNED = /^(content-type|mcp-session-id|retry-after|www-authenticate)$/;
const RETURNED_OF_A_LINK =
  /^(allow|content-(type|disposition|security-policy)|location|referrer-policy|x-frame-options)$/;
const MOST_FOR_A_LINK = 26 * 1024 * 1024;
const SAFETY = { "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff" };

// Its message goes to the client and the log, so it never holds text from the request.
class Refusal extends Error {
  constructor(status, message, headers = {}) {
    super(message);
    Object.assign(this, { status, headers });
  }
}

export default {
  async fetch(request, env) {
    const started = Date.now();
    let cors = {},
      response,
      reason;
    try {
      const settings = readSettings(env);
      const link = new URL(request.url).searchParams.get("file");
      if (link === null) cors = corsHeaders(request.headers.get("Origin"), settings);
      response = await (link === null ? answer(request, settings) : visit(link, request, settings));
    } catch (error) {
      reason = reasonFor(error);
      response = refusal(error instanceof Refusal ? error : new Refusal(500, "Internal error."));
    }
    for (const [name, value] of Object.entries({ ...SAFETY, ...cors })) {
      response.headers.set(name, value);
    }
    const { status } = response;
    console.log(
      JSON.stringify({ method: request.method, status, ms: Date.now() - started, reason }),
    );
    return response;
  },
};

async function answer(request, settings) {
  if (request.method === "OPTIONS" && request.headers.has("Origin")) return preflight(request);
  const resumes = ["Last-Event-ID", "Mcp-Session-Id"].some((name) => request.headers.has(name));
  if (request.method === "GET" && resumes) return resume(request, settings);
  if (request.method !== "POST")
    throw new Refusal(405, "Only POST is served here.", { Allow: "POST" });
  await limitRate(request, settings.limiter);
  await authenticate(request, settings.tokens);
  return relay(request, await readBody(request, settings.maxBodyBytes), settings);
}

// A client that waits for its user asks twice a second, so only a bad token counts for the limit.
async function resume(request, settings) {
  await authenticate(request, settings.tokens).catch(async (refused) => {
    await limitRate(request, settings.limiter);
    throw refused;
  });
  return relay(request, null, settings);
}

// A file's link is its own credential, and the origin takes no MCP message through one.
async function visit(link, request, settings) {
  await limitRate(request, settings.limiter);
  const url = new URL(settings.url);
  url.search = new URLSearchParams({ file: link });
  const hasBody = ["POST", "PUT"].includes(request.method);
  const body = hasBody ? await readBody(request, MOST_FOR_A_LINK) : null;
  const reply = await toTheOrigin(url, request, only(/^content-type$/, request.headers), body);
  const headers = only(RETURNED_OF_A_LINK, reply.headers);
  return new Response(reply.body, { status: reply.status, headers });
}

function corsHeaders(origin, settings) {
  if (origin === null) return {};
  if (!settings.origins.includes(origin)) throw new Refusal(403, "This Origin is not allowed.");
  return {
    "Access-Control-Allow-Origin": origin,
    "Access-Control-Expose-Headers": "WWW-Authenticate, Retry-After, Mcp-Session-Id",
    Vary: "Origin",
  };
}

function preflight(request) {
  const asked = (request.headers.get("Access-Control-Request-Headers") ?? "").toLowerCase();
  const allowed = asked
    .split(",")
    .map((name) => name.trim())
    .filter((name) => RELAYED.test(name));
  const headers = {
    "Access-Control-Allow-Methods": "POST",
    "Access-Control-Allow-Headers": ["authorization", ...allowed].join(", "),
    "Access-Control-Max-Age": "600",
  };
  return new Response(null, { status: 204, headers });
}

async function limitRate(request, limiter) {
  const key = request.headers.get("CF-Connecting-IP") ?? "unknown";
  if (limiter !== undefined && !(await limiter.limit({ key })).success) {
    throw new Refusal(429, "Too many requests.", { "Retry-After": "60" });
  }
}

async function authenticate(request, tokens) {
  const token = /^bearer +(.+)$/i.exec(request.headers.get("Authorization") ?? "")?.[1];
  if (token === undefined) {
    throw new Refusal(401, "A bearer token is needed.", {
      "WWW-Authenticate": 'Bearer realm="mcp"',
    });
  }
  // Digests are of one length, and every one is compared, so the time taken tells nothing.
  const digest = (text) => crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  const [given, ...known] = await Promise.all([token, ...tokens].map(digest));
  if (!known.map((each) => crypto.subtle.timingSafeEqual(each, given)).includes(true)) {
    const challenge = 'Bearer realm="mcp", error="invalid_token"';
    throw new Refusal(401, "The bearer token is not valid.", { "WWW-Authenticate": challenge });
  }
}

async function readBody(request, limit) {
  const tooLarge = new Refusal(413, `The body may have at most ${limit} bytes.`);
  if (Number(request.headers.get("Content-Length")) > limit) throw tooLarge;
  const chunks = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.byteLength;
    if (size > limit) throw tooLarge;
    chunks.push(chunk);
  }
  return new Blob(chunks).arrayBuffer();
}

async function relay(request, body, settings) {
  const headers = only(RELAYED, request.headers);
  headers.set(settings.secretHeader, settings.secret);
  if (settings.forwardsAuthorization)
    headers.set("Authorization", request.headers.get("Authorization"));
  const reply = await toTheOrigin(settings.url, request, headers, body);
  if (reply.status >= 300 && reply.status < 400) {
    await reply.body?.cancel();
    throw new Refusal(502, "The origin answered with a redirect.");
  }
  return new Response(reply.body, { status: reply.status, headers: only(RETURNED, reply.headers) });
}

// Following a redirect would carry the secret to another host.
function toTheOrigin(url, { method }, headers, body) {
  return fetch(url, { method, headers, body, redirect: "manual" }).catch(() => {
    throw new Refusal(502, "The origin cannot be reached.");
  });
}

function only(pattern, headers) {
  return new Headers([...headers].filter(([name]) => pattern.test(name)));
}

function refusal({ status, message, headers }) {
  const error = { code: status >= 500 ? -32603 : -32600, message };
  return Response.json({ jsonrpc: "2.0", error }, { status, headers });
}

function reasonFor(error) {
  if (error instanceof InvalidSetting) return `The setting ${error.message} is missing or invalid.`;
  return error instanceof Refusal ? error.message : error.name;
}
