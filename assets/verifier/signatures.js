// ECDSA P-256 keys and signatures, and the CMS structure that holds a PDF's.

const P = 2n ** 256n - 2n ** 224n + 2n ** 192n + 2n ** 96n - 1n;
const B = 0x5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604bn;

const isKey = (text) => isText(text) && /^0[23][0-9a-f]{64}$/.test(text);
const importedKeys = new Map();

/** Not every browser takes a compressed point, so work out y. The import refuses a point off the curve. */
function importKey(key) {
  if (!importedKeys.has(key)) {
    const x = BigInt(`0x${key.slice(2)}`);
    let y = 1n;
    for (let base = (x ** 3n - 3n * x + B) % P, power = (P + 1n) / 4n; power; power >>= 1n) {
      if (power & 1n) y = (y * base) % P;
      base = (base * base) % P;
    }
    if ((y & 1n) !== BigInt(key[1] === "3")) y = P - y;
    const point = fromHex(`04${key.slice(2)}${y.toString(16).padStart(64, "0")}`);
    const curve = { name: "ECDSA", namedCurve: "P-256" };
    importedKeys.set(key, crypto.subtle.importKey("raw", point, curve, false, ["verify"]));
  }
  return importedKeys.get(key);
}

/** The DER encoding of a value. Everything here is in hex. */
function der(tag, ...parts) {
  const content = parts.join("");
  const size = content.length / 2;
  const digits = size.toString(16).padStart(size < 256 ? 2 : 4, "0");
  return tag + (size < 128 ? "" : `8${digits.length / 2}`) + digits + content;
}

/** The values in a run of DER, each with its `whole` encoding and its `content`. */
function derValues(hex, most = Infinity) {
  const values = [];
  for (let at = 0; at < hex.length && values.length < most; ) {
    const first = parseInt(hex.slice(at + 2, at + 4), 16);
    const start = at + 4 + (first < 128 ? 0 : 2 * (first - 128));
    const end = start + 2 * (first < 128 ? first : parseInt(hex.slice(at + 4, start), 16));
    if (!(end <= hex.length)) throw new RangeError("cut off");
    values.push({ whole: hex.slice(at, end), content: hex.slice(start, end) });
    at = end;
  }
  return values;
}

const inside = (value) => derValues(value.content);

/** Whether `signature`, as DER in hex, is this key's over the message. */
async function signedBy(key, signature, message) {
  try {
    const halves = inside(derValues(signature)[0]).map((one) => BigInt(`0x${one.content}`).toString(16));
    const whole = (digits) => (digits.length % 2 ? "0" : /^[89a-f]/.test(digits) ? "00" : "") + digits;
    const again = der("30", ...halves.map((half) => der("02", whole(half))));
    if (!isKey(key) || halves.length !== 2 || again !== signature) return false;
    const raw = fromHex(halves.map((half) => half.padStart(64, "0")).join(""));
    return await crypto.subtle.verify({ name: "ECDSA", hash: "SHA-256" }, await importKey(key), raw, message);
  } catch {
    return false;
  }
}

async function fingerprint(key) {
  return (await sha256(fromHex(key))).slice(0, 32).toUpperCase().match(/..../g).join("-");
}

const OID = {
  data: "06092a864886f70d010701",
  signedData: "06092a864886f70d010702",
  contentType: "06092a864886f70d010903",
  messageDigest: "06092a864886f70d010904",
  signingCertificate: "060b2a864886f70d010910022f",
  sha256: "0609608648016503040201",
  ecdsaWithSha256: "06082a8648ce3d040302",
};
const P256_KEY = /^3059301306072a8648ce3d020106082a8648ce3d03010703420004([0-9a-f]{64})([0-9a-f]{64})$/;

/** Checks a detached CMS signature, followed by zeros, over `signed`. Gives the signer's key. */
async function cmsSigner(hex, signed) {
  const tampered = "The PDF's signature was tampered with.";
  const [signedData] = inside(inside(derValues(hex, 1)[0])[1]);
  const [, , , certificates, signers] = inside(signedData);
  const [certificate] = inside(certificates);
  const [, serial, , issuer, , , publicKey] = inside(inside(certificate)[0]);
  const [, , digest, attributes, , signature] = inside(inside(signers)[0]);

  // Most of a CMS structure is not signed. Build it again from the parts that are, so no byte can differ.
  const algorithm = der("30", OID.sha256, digest.whole.endsWith("0500") ? "0500" : "");
  const signer = der(
    "30",
    "020101",
    der("30", issuer.whole, serial.whole),
    algorithm,
    der("a0", attributes.content),
    der("30", OID.ecdsaWithSha256),
    der("04", signature.content),
  );
  const content = ["020101", der("31", algorithm), der("30", OID.data), der("a0", certificate.whole)];
  const again = der("30", OID.signedData, der("a0", der("30", ...content, der("31", signer))));
  need(hex === again.padEnd(hex.length, "0"), tampered);

  const point = P256_KEY.exec(publicKey.whole);
  need(point, "The PDF is signed with a kind of key that fieldkit never uses.");
  const key = (parseInt(point[2].at(-1), 16) % 2 ? "03" : "02") + point[1];
  need(await signedBy(key, signature.content, fromHex(der("31", attributes.content))), tampered);
  const stated = new Map(inside(attributes).map(inside).map(([oid, values]) => [oid.whole, values]));
  const [certificateHash] = inside(inside(inside(inside(stated.get(OID.signingCertificate))[0])[0])[0]);
  need(certificateHash.content === (await sha256(fromHex(certificate.whole))), tampered);
  need(stated.get(OID.contentType).content === OID.data, tampered);
  need(
    stated.get(OID.messageDigest).content === der("04", await sha256(signed)),
    "The PDF was changed after it was signed: its signature does not match.",
  );
  return key;
}
