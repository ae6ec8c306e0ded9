// The files of a zip. Each is read from the disk only when it is wanted.

const MAX_ZIP_FILES = 5_000_000;
const MAX_ZIP_RATIO = 100;
const CP437 =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});

function crc32(bytes) {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[at]) & 255];
  return ~crc >>> 0;
}

/** A little-endian number. */
function numberAt(bytes, at, size) {
  if (at < 0 || at + size > bytes.length) throw new RangeError("cut off");
  return bytes.subarray(at, at + size).reduceRight((value, byte) => value * 256 + byte, 0);
}

/** Gives a Map from each file's path to its `size` and a `read` function. */
function zipFiles(zip) {
  const part = (at, size) => bytesOf(zip.slice(at, at + size));
  return orElse("This is not a whole zip. It may be cut off: copy it again.", async () => {
    const tail = await bytesOf(zip.slice(Math.max(0, zip.size - 66_000)));
    const end = byteText(tail).lastIndexOf("PK\x05\x06");
    let [size, start] = [numberAt(tail, end + 12, 4), numberAt(tail, end + 16, 4)];
    let after = zip.size - tail.length + end;
    if (end >= 20 && numberAt(tail, end - 20, 4) === 0x07064b50) {
      after = numberAt(tail, end - 12, 8);
      const end64 = await part(after, 56);
      [size, start] = [numberAt(end64, 40, 8), numberAt(end64, 48, 8)];
    }
    // Otherwise two unpackers could find different lists of files.
    if (end < 0 || start + size !== after) throw new RangeError("no directory");
    const directory = await part(start, size);
    const files = new Map();
    let unpacked = 0;
    for (let at = 0; at < directory.length; ) {
      const entry = zipEntry(directory, at);
      at = entry.next;
      if (entry.name.endsWith("/")) continue;
      need(entry.plain, "The zip is encrypted or unusually compressed. Unpack it, and choose the folder.");
      need(!files.has(entry.name), `The zip holds ${entry.name} twice. Unpack it, and choose the folder.`);
      unpacked += entry.size;
      need(
        files.size < MAX_ZIP_FILES && unpacked <= MAX_ZIP_RATIO * zip.size + 100 * MB,
        `The zip is over the limit of ${counted(MAX_ZIP_FILES, "file")}, or unpacks to more than ` +
          `${MAX_ZIP_RATIO} times its size. If you trust it, unpack it and choose the folder.`,
      );
      files.set(entry.name, { size: entry.size, read: () => unzip(zip, entry) });
    }
    return files;
  });
}

function zipEntry(directory, at) {
  const field = (offset, size) => numberAt(directory, at + offset, size);
  if (field(0, 4) !== 0x02014b50) throw new RangeError("no entry");
  const extras = 46 + field(28, 2);
  const comment = extras + field(30, 2);
  const entry = {
    next: at + comment + field(32, 2),
    rawName: directory.subarray(at + 46, at + extras),
    plain: !(field(8, 2) & 1) && [0, 8].includes(field(10, 2)),
    deflated: field(10, 2) === 8,
    link: field(40, 2) >> 12 === 0o12,
    crc: field(16, 4),
    packed: field(20, 4),
    size: field(24, 4),
    offset: field(42, 4),
  };
  let name = entry.rawName;
  for (let extra = extras; extra + 4 <= comment; extra += 4 + field(extra + 2, 2)) {
    if (field(extra, 2) === 1) {
      const wide = ["size", "packed", "offset"].filter((key) => entry[key] === 0xffffffff);
      wide.forEach((key, index) => (entry[key] = field(extra + 4 + 8 * index, 8)));
    } else if (field(extra, 2) === 0x7075 && field(extra + 2, 2) > 5) {
      // The name that an unpacker will use.
      name = directory.subarray(at + extra + 9, at + extra + 4 + field(extra + 2, 2));
    }
  }
  try {
    name = fromUtf8(name); // macOS and Linux write UTF-8 without saying so
  } catch {
    name = Array.from(name, (byte) => CP437[byte - 128] ?? String.fromCharCode(byte)).join("");
  }
  entry.name = name.split("\0")[0].replaceAll("\\", "/").replace(/^\.\//, "").normalize("NFC") || "/";
  return entry;
}

function unzip(zip, entry) {
  const damaged = `${entry.name} is damaged in the zip. Copy the zip again.`;
  return orElse(damaged, async () => {
    need(!entry.link, `${entry.name} is a link, and not a file.`);
    const head = await bytesOf(zip.slice(entry.offset, entry.offset + 30 + entry.rawName.length));
    const sameName = numberAt(head, 26, 2) === entry.rawName.length && toHex(head.subarray(30)) === toHex(entry.rawName);
    need(numberAt(head, 0, 4) === 0x04034b50 && sameName, damaged);
    const start = entry.offset + head.length + numberAt(head, 28, 2);
    const packed = zip.slice(start, start + entry.packed);
    const bytes = await (entry.deflated ? inflate(packed, "deflate-raw", entry.size) : bytesOf(packed));
    need(bytes.length === entry.size && crc32(bytes) === entry.crc, damaged);
    return bytes;
  });
}
