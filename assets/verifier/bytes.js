// Bytes, hashes and compression.

const MB = 1_000_000;

/** Something wrong with the file, in words for the reader. */
class Problem extends Error {}

function need(condition, problem) {
  if (!condition) throw new Problem(problem);
}

/** Runs `read`, and reports anything unforeseen in its input as `problem`. */
async function orElse(problem, read) {
  try {
    return await read();
  } catch (error) {
    throw error instanceof Problem ? error : new Problem(problem);
  }
}

const utf8 = (text) => new TextEncoder().encode(text);
const fromUtf8 = (bytes) => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const isHash = (text) => typeof text === "string" && /^[0-9a-f]{64}$/.test(text);
const isText = (value) => typeof value === "string";
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function fromHex(text) {
  if (text.length % 2 || /[^0-9a-f]/i.test(text)) throw new RangeError("not hex");
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}

/** One character for each byte, so that a place in the text is a place in the file. */
function byteText(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192) {
    text += String.fromCharCode.apply(null, bytes.subarray(at, at + 8192));
  }
  return text;
}

function joined(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

async function sha256(bytes) {
  return toHex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));
}

async function bytesOf(blob) {
  return new Uint8Array(await blob.arrayBuffer());
}

/** Unpacks a blob, or gives null as soon as it is larger than `limit`. */
async function inflate(blob, format, limit) {
  const reader = blob.stream().pipeThrough(new DecompressionStream(format)).getReader();
  const parts = [];
  for (let size = 0; size <= limit; ) {
    const { done, value } = await reader.read();
    if (done) return joined(parts);
    parts.push(value);
    size += value.length;
  }
  await reader.cancel();
  return null;
}

/** Like `map`, with a few calls under way at a time, since hashes and signatures run on other threads. */
async function inBatches(items, size, call) {
  const results = [];
  for (let at = 0; at < items.length; at += size) {
    const batch = await Promise.allSettled(items.slice(at, at + size).map(call));
    for (const one of batch) {
      if (one.status === "rejected") throw one.reason; // the first in order, whichever ended first
      results.push(one.value);
    }
  }
  return results;
}
