// Just enough of PDF to find the signature and the attachment, as fieldkit writes them.

const MAX_PDF_BYTES = 100 * MB;
const ADDED = "Content was added to the PDF after it was signed. Saving it from a viewer can do that.";

class Pdf {
  constructor(bytes) {
    this.bytes = bytes;
    this.text = byteText(bytes);
    this.offsets = new Map();
  }

  take(pattern) {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  /** Reads the cross-reference tables, newest first, and gives the catalogue. */
  catalogue() {
    const visited = new Set();
    let root;
    let next = Number(/startxref\s+(\d+)\s+%%EOF\s*$/.exec(this.text.slice(-100))[1]);
    while (next !== undefined) {
      this.at = next;
      if (visited.has(next) || !this.take(/xref/y)) throw new RangeError("no table");
      visited.add(next);
      for (let range; (range = this.take(/\s*(\d+) (\d+)/y)); ) {
        for (let number = Number(range[1]), end = number + Number(range[2]); number < end; number++) {
          const [, offset, use] = this.take(/\s*(\d{10}) \d{5} ([nf])/y);
          if (!this.offsets.has(number)) this.offsets.set(number, use === "n" ? Number(offset) : NaN);
        }
      }
      this.take(/\s*trailer/y);
      const trailer = this.value();
      root ??= trailer.get("/Root");
      next = trailer.get("/Prev");
    }
    return this.follow(root);
  }

  /** The next value: a Map, an array, a number, a name, a reference, or a string with its place. */
  value() {
    this.take(/(?:\s+|%[^\r\n]*)+/y);
    const start = this.at;
    let found;
    if (this.take(/<</y)) {
      const entries = new Map();
      while (!this.take(/\s*>>/y)) entries.set(this.value(), this.value());
      if (this.take(/\s*stream\r?\n/y)) entries.streamAt = this.at;
      return entries;
    }
    if (this.take(/\[/y)) {
      const values = [];
      while (!this.take(/\s*\]/y)) values.push(this.value());
      return values;
    }
    if ((found = this.take(/<([0-9a-f\s]*)>/iy))) {
      return { text: byteText(fromHex(found[1].replace(/\s/g, ""))), start, end: this.at };
    }
    if (this.take(/\(/y)) {
      for (let depth = 1; depth; ) depth += { "(": 1, ")": -1 }[this.take(/\\[^]|[()]|[^\\()]+/y)[0]] ?? 0;
      const plain = (_, octal, other) => (octal ? String.fromCharCode(parseInt(octal, 8)) : other);
      return { text: this.text.slice(start + 1, this.at - 1).replace(/\\(?:([0-7]{1,3})|([^]))/g, plain) };
    }
    if ((found = this.take(/(\d+) \d+ R\b/y))) return { reference: Number(found[1]) };
    const [word] = this.take(/\/[^\s()<>[\]/%]*|[^\s()<>[\]/%]+/y);
    return /^[-+.\d]+$/.test(word) ? Number(word) : word;
  }

  /** Follows references, and then each key in turn. */
  follow(value, ...keys) {
    if (value?.reference !== undefined) {
      this.at = this.offsets.get(value.reference);
      if (Number(this.take(/\s*(\d+) \d+ obj/y)[1]) !== value.reference) throw new RangeError("misplaced");
      value = this.value();
    }
    return keys.length && value ? this.follow(value.get(keys[0]), ...keys.slice(1)) : value;
  }

  /** The embedded files' bytes, by their keys. */
  attachments(catalogue) {
    const listed = this.follow(catalogue, "/Names", "/EmbeddedFiles", "/Names") ?? [];
    const files = new Map();
    for (let at = 0; at < listed.length; at += 2) {
      const stream = this.follow(listed[at + 1], "/EF", "/F");
      const end = stream.streamAt + this.follow(stream, "/Length");
      files.set(textOf(listed[at]), this.bytes.subarray(stream.streamAt, end));
    }
    return files;
  }
}

function textOf({ text }) {
  if (!text.startsWith("\xfe\xff")) return text;
  return new TextDecoder("utf-16be").decode(Uint8Array.from(text, (one) => one.charCodeAt(0)));
}

/** Checks that one signature covers every byte. Gives its `key` and `reason`, and the embedded `files`. */
async function openSigned(bytes) {
  const pdf = new Pdf(bytes);
  // Only to choose the words: an editor's additions may be in a form that is not read here.
  const first = /\/ByteRange \[0 \d+ (\d+) (\d+)\]/.exec(pdf.text);
  const longer = first && Number(first[1]) + Number(first[2]) < bytes.length;
  return orElse(longer ? ADDED : "The PDF or its signature is damaged, or the PDF is not fieldkit's.", async () => {
    const catalogue = pdf.catalogue();
    const fields = pdf.follow(catalogue, "/AcroForm", "/Fields") ?? [];
    const signature = pdf.follow(fields[0], "/V");
    need(signature, "The PDF has no signature. It is a draft or a summary, or the signature was removed.");
    const [start, gap, resume, rest, ...more] = signature.get("/ByteRange");
    need(fields.length === 1 && resume + rest === bytes.length, ADDED);
    const held = signature.get("/Contents");
    const hex = pdf.text.slice(gap + 1, resume - 1);
    need(
      start === 0 && !more.length && held.start === gap && held.end === resume && !/[^0-9A-F]/.test(hex),
      "The PDF's signature was tampered with.",
    );
    const key = await cmsSigner(hex.toLowerCase(), joined([bytes.subarray(0, gap), bytes.subarray(resume)]));
    return { key, reason: textOf(signature.get("/Reason")), files: pdf.attachments(catalogue) };
  });
}
