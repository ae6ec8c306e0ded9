// A rack's records: their form, their signatures and their parents.

const MAX_RECORDS = 50_000;
const MAX_RECORDS_BYTES = 200 * MB;
const MAX_RECORD_BYTES = 8 * MB;
const NEWER = "Some records are from a newer release of fieldkit. Get this page from that release.";

const short = (id) => id.slice(0, 12);

/**
 * The text of each top-level value of valid JSON, or null unless it is canonical.
 * This works on the text because JSON.parse rounds large integers.
 */
function canonicalMembers(text) {
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|-?[1-9]\d*|0|true|false|null|[[\]{},:]/y;
  const members = new Map();
  const keys = []; // for each open object or array, its latest key
  let previous, start;
  for (let at = 0; at < text.length; at = token.lastIndex) {
    const word = token.exec(text)?.[0];
    if (word === undefined) return null;
    if (word[0] === '"' && word.includes("\\")) {
      const value = JSON.parse(word);
      if (JSON.stringify(value) !== word || /\p{Surrogate}/u.test(value)) return null;
    } else if (word === ":") {
      const key = JSON.parse(previous);
      if (keys.at(-1) !== null && !sortsBefore(keys.at(-1), key)) return null;
      keys[keys.length - 1] = key;
      if (keys.length === 1) start = at - previous.length;
    }
    if (keys.length === 1 && (word === "," || word === "}")) members.set(keys[0], [start, at]);
    if (word === "{" || word === "[") keys.push(null);
    if (word === "}" || word === "]") keys.pop();
    previous = word;
  }
  return members;
}

/** By code point. JavaScript's own order is by UTF-16 unit. */
function sortsBefore(first, second) {
  let at = 0;
  while (at < first.length && first[at] === second[at]) at++;
  return (first.codePointAt(at) ?? -1) < (second.codePointAt(at) ?? -1);
}

function wellFormed({ format, data, project, kind, person, rack, key, time, parents }) {
  const isFile = (file) => isHash(file.sha256) && isText(file.name) && Number.isInteger(file.size);
  return (
    Number.isInteger(format) &&
    isObject(data) &&
    [project, kind, person, time].every(isText) &&
    (rack === null || (isText(rack) && rack !== "")) &&
    isKey(key) &&
    /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/.test(time) &&
    new Date(time).toISOString() === time &&
    parents.every(isHash) &&
    (!("files" in data) || data.files.every(isFile))
  );
}

/** Reads one line and checks its signatures. `proved` holds those that are checked already. */
async function readRecord(line, proved) {
  const [, signature, body] = /^\{"signature":"([0-9a-f]+)","record":([^]*)\}$/.exec(line);
  const bytes = utf8(body);
  const id = await sha256(bytes);
  const malformed = `Record ${short(id)} is malformed.`;
  return orElse(malformed, async () => {
    const fields = JSON.parse(body);
    need(bytes.length <= MAX_RECORD_BYTES && wellFormed(fields), malformed);
    const { format, project, rack, kind, data, person, key, time, parents, endorsement } = fields;
    const record = { id, format, project, rack, kind, data, person, key, time, parents };
    record.endorser = "endorsement" in fields ? endorsement.key : null;
    record.files = data.files ?? [];
    if (kind !== "found" && proved.has(id + signature)) return record;

    const members = canonicalMembers(body);
    need(members, malformed);
    const bad = `Record ${short(id)} has a bad signature. It was changed after it was made.`;
    need(await signedBy(key, signature, utf8(`fieldkit record\n${body}`)), bad);
    if ("endorsement" in fields) {
      const [start, end] = members.get("endorsement");
      const endorsed = utf8(`fieldkit endorsement\n${body.slice(0, start)}${body.slice(end + 1)}`);
      const forged = `Record ${short(id)} has a bad signature. The endorsement on it is forged.`;
      need(await signedBy(endorsement.key, endorsement.signature, endorsed), forged);
    }
    if (kind === "found") {
      const dataText = body.slice(...members.get("data")).slice('"data":'.length);
      record.founds = (await sha256(utf8(dataText))).slice(0, 32);
    }
    proved.add(id + signature);
    return record;
  });
}

function typeOf(value) {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** Whether the release that wrote this page knows the record's kind, and the shape of its data. */
function understood({ format, kind, rack, data }) {
  const known = Object.hasOwn(RELEASE.kinds, kind) && RELEASE.kinds[kind];
  return (
    known &&
    format === 1 &&
    known.ofRack === (rack !== null) &&
    known.keys.every(([key, types, required]) => (key in data ? types.includes(typeOf(data[key])) : !required)) &&
    (kind !== "revoke" || data.keep.every(isText)) &&
    (kind !== "attempt" || ["pass", "fail", "inconclusive"].includes(data.verdict))
  );
}

/** Records and their ancestry. A set of records is a BigInt with one bit for each. */
class Dag {
  constructor(records) {
    this.records = records;
    this.byId = new Map();
    for (const record of records) {
      need(!this.byId.has(record.id), `Record ${short(record.id)} is there twice.`);
      record.bit = 1n << BigInt(this.byId.size);
      for (const id of record.parents) {
        const parent = this.byId.get(id);
        need(
          parent && (record.rack || !parent.rack),
          `Record ${short(id)} is missing, and record ${short(record.id)} depends on it.`,
        );
      }
      record.seen = this.reach(record.parents);
      this.byId.set(record.id, record);
    }
  }

  /** These records and their ancestors. Unknown IDs are skipped. */
  reach(ids) {
    const found = ids.map((id) => this.byId.get(id)).filter(Boolean);
    return found.reduce((mask, record) => mask | record.bit | record.seen, 0n);
  }

  /** The record that has seen all the others, if there is one. */
  get last() {
    const record = this.records.at(-1);
    return record.seen === record.bit - 1n ? record : undefined;
  }
}

const saw = (later, earlier) => (later.seen & earlier.bit) !== 0n;

/** Parents first, in the same order as on every laptop. */
function ordered(records) {
  const rank = new Map(records.map((one) => [one, one.seen.toString(2).replaceAll("0", "").length]));
  return [...records].sort((a, b) => rank.get(a) - rank.get(b) || (a.id < b.id ? -1 : 1));
}

/** Reads a gzipped records file, and checks every signature and parent. */
async function readRecords(packed, proved) {
  const damaged = "The records are damaged or cut off.";
  const records = await orElse(damaged, async () => {
    const bytes = await inflate(new Blob([packed]), "gzip", MAX_RECORDS_BYTES);
    const lines = bytes && fromUtf8(bytes).split("\n", MAX_RECORDS + 2);
    need(
      lines && lines.length <= MAX_RECORDS + 1,
      `The records are over the limit of ${MAX_RECORDS_BYTES / MB} MB or ${counted(MAX_RECORDS, "record")}.`,
    );
    // Some browsers pass over bytes after the end of a gzip stream, which ends with its CRC and size.
    const trailer = [8, 4].map((back) => numberAt(packed, packed.length - back, 4));
    need(lines.pop() === "" && trailer[0] === crc32(bytes) && trailer[1] === bytes.length, damaged);
    return inBatches(lines, 64, (line) => readRecord(line, proved));
  });
  const dag = new Dag(records);
  const count = (field) => new Set(records.map((record) => record[field]).filter((one) => one !== null)).size;
  need(count("rack") === 1 && count("project") === 1, "The records are not those of one rack of one project.");
  need(records.every(understood), NEWER);
  return dag;
}
