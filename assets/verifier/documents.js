// Checks a sign-off PDF or an as-built pack. It follows fieldkit/actions/verify/documents.py.

const MANIFEST = "manifest.json";
const MANIFEST_SIGNATURE = "manifest.sig";
const RECORDS = "records.jsonl.gz";
const MAX_MANIFEST_BYTES = 500 * MB; // the longest text that browsers can hold
const MAX_FILE_BYTES = 2000 * MB; // a browser hashes a file in one piece
const LITTER = new RegExp(RELEASE.litter, "i");

class Findings {
  constructor(source) {
    this.source = this.subject = source;
    this.practice = false;
    this.sha256 = ""; // of a PDF, which an acceptance names it by
    this.facts = []; // pairs of name and value
    this.checked = [];
    this.problems = [];
    this.warnings = [];
    this.strays = [];
    this.racks = [];
    this.keys = new Map(); // every key that it rests on, as a member of the project
    this.signers = new Set(); // the keys that the reader must know
    this.anySigner = false; // whether one of those is enough
    this.caveat = null; // a headline and its reason, where an unaltered document proves less than it might seem to
    this.proved = new Set();
  }

  /** Runs a check, and keeps its problem. */
  async attempt(check, prefix = "") {
    try {
      return await check();
    } catch (error) {
      const words = error instanceof Problem ? error.message : `It could not be read (${error.name}).`;
      this.problems.push(prefix + words);
    }
  }

  async noteKeys({ trust }, keys) {
    for (const key of keys.flatMap((one) => trust.sponsors(one).reverse())) {
      const { role, name, sponsor } = trust.members.get(key);
      const by = sponsor && trust.members.get(sponsor);
      const revoked = !trust.unrevoked(key, null);
      this.keys.set(key, { key, role, name, by, revoked, fingerprint: await fingerprint(key) });
    }
  }
}

const shownTime = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;

async function readUpTo(limit, name, file) {
  need(file.size <= limit, `${name} is larger than this page's limit of ${limit / MB} MB.`);
  return file.read();
}

/** Checks a PDF's signature and its records. Gives the `rack`, and the `key` and `reason` of the signature. */
async function openPdf(bytes, proved) {
  const { key, reason, files } = await openSigned(bytes);
  need(files.size === 1 && files.has(RECORDS), "A sign-off has one attachment, its records. This PDF does not.");
  return { key, reason, rack: new Rack(await readRecords(files.get(RECORDS), proved)) };
}

/** The sign-off that an opened PDF was signed as. */
async function signoffOf({ key, reason, rack }) {
  const signoff = (await rack.signoffs()).find((one) => one.record === rack.dag.last);
  need(signoff?.record.endorser === key, "The records do not end in a signature by the key that signed the PDF.");
  need(
    reason.endsWith(signoff.code),
    "The records are those of another sign-off than the one that the PDF was signed as.",
  );
  need(!signoff.lapsed, `Its own records do not support the signature. ${signoff.lapsed}`);
  return signoff;
}

/** The acceptance that an opened PDF was signed as. */
async function acceptanceOf({ key, reason, rack }) {
  const found = acceptances(rack, await rack.signoffs()).find((one) => one.record === rack.dag.last);
  need(
    found && reason === ACCEPTANCE_REASON + found.record.id && key === (found.record.endorser ?? found.record.key),
    "The records do not end in an acceptance by the key that signed the PDF.",
  );
  const why = found.invalid || found.signoff.lapsed;
  need(!why, `Its own records do not support the acceptance. ${why}`);
  return found;
}

async function checkPdf(file, findings) {
  const bytes = await readUpTo(MAX_PDF_BYTES, "The PDF", file);
  const opened = await openPdf(bytes, findings.proved);
  const { rack, reason } = opened;
  findings.checked.push(
    "One signature covers every byte of the PDF. No page was changed, added or removed.",
    `All ${counted(rack.dag.records.length, "record")} inside it are signed, and none is missing.`,
    "Each record is from a laptop that a supervisor admitted to this project.",
  );
  const signoff = await (reason.startsWith(ACCEPTANCE_REASON) ? checkAcceptance : checkSignoff)(opened, findings);
  findings.checked.push(...witnessedHolds(rack, signoff.run));
  findings.warnings.push(...rack.warnings(signoff));
  Object.assign(findings, { practice: rack.project.practice, sha256: await sha256(bytes) });
  await findings.noteKeys(rack, [...findings.signers, ...new Set(rack.records.map((record) => record.key))]);
}

async function checkAcceptance(opened, findings) {
  const { title, who, record, said, signoff } = await acceptanceOf(opened);
  const { project, trust } = opened.rack;
  const supervisor = signoff.record.endorser;
  // The supervisor's key proves whose project it is. Only the witness's own proves who accepted.
  const signers = new Set([record.endorser, supervisor].filter(Boolean));
  Object.assign(findings, { subject: title, signers, anySigner: true });
  findings.facts.push(
    ["Project", project.name],
    [record.endorser ? "Accepted by" : "Said to be accepted by", who],
    ["Accepted at", shownTime(record.time)],
    ["Code of the sign-off", signoff.code],
  );
  findings.checked.push(
    `It accepts the sign-off by ${trust.members.get(supervisor).name} whose PDF has the SHA-256 ${said.sha256}.`,
    ...(record.endorser ? [`${who} signed with a witness's key, which a supervisor admitted.`] : []),
    ...(said.remark ? [`Its remark: ${said.remark}`] : []),
  );
  if (!record.endorser) {
    const why = "It was typed on the crew's laptop, and no key proves it. Look for a signature in ink.";
    findings.caveat = ["Unaltered, but the customer's name was only declared", why];
  }
  return signoff;
}

async function checkSignoff(opened, findings) {
  const { rack, key } = opened;
  const signoff = await signoffOf(opened);
  const signer = rack.trust.members.get(key).name;
  const covers = signoff.record.data.covers ?? [];
  const waived = covers.filter((id) => rack.dag.byId.get(id).data.source === "waiver").length;
  findings.subject = signoff.title;
  findings.facts.push(
    ["Project", rack.project.name],
    ["Signed by", signer],
    ["Signed at", shownTime(signoff.record.time)],
    ["Code on page one", signoff.code],
  );
  findings.checked.push(
    `${signer} signed for ${counted(covers.length, "result")}${waived ? `, ${waived} of them waived` : ""}. ` +
      "None is void, or by a revoked key.",
  );
  findings.signers.add(key);
  return signoff;
}

/** The files by their paths from the manifest. Those outside its folder begin with `../`. */
function fromManifest(files) {
  const roots = [...files.keys()].filter((name) => name.split("/").at(-1) === MANIFEST);
  need(roots.length, `${MANIFEST} is missing, so this is no as-built pack, or nothing in it can be trusted.`);
  const root = roots.reduce((a, b) => (b.length < a.length ? b : a)).slice(0, -MANIFEST.length);
  const path = (name) => (name.startsWith(root) ? name.slice(root.length) : `../${name}`);
  return new Map(Array.from(files, ([name, file]) => [path(name), file]));
}

async function readManifest(files) {
  need(files.has(MANIFEST_SIGNATURE), `${MANIFEST_SIGNATURE} is missing, so nothing in the pack can be trusted.`);
  const damaged = "The manifest or its signature is damaged, or is from a newer release.";
  return orElse(damaged, async () => {
    const content = await readUpTo(MAX_MANIFEST_BYTES, MANIFEST, files.get(MANIFEST));
    const signature = fromUtf8(await readUpTo(MB, MANIFEST_SIGNATURE, files.get(MANIFEST_SIGNATURE)));
    const manifest = JSON.parse(fromUtf8(content));
    const { format = 1, racks, summaries } = manifest;
    const texts = (from, ...keys) => keys.every((key) => isText(from[key]));
    need(
      format === 1 &&
        texts(manifest, "project", "name", "made", "person", "key") &&
        racks.length > 0 &&
        racks.every((rack) => texts(rack, "id", "name", "state", "folder") && isObject(rack.files)) &&
        isObject(summaries),
      damaged,
    );
    need(
      await signedBy(manifest.key, signature.replace(/[\r\n]+$/, ""), joined([utf8("fieldkit manifest\n"), content])),
      "The manifest was changed after it was signed.",
    );
    return manifest;
  });
}

async function checkFiles(files, manifest, findings, report) {
  const listed = [manifest.summaries, ...manifest.racks.map((rack) => rack.files)].flatMap(Object.entries);
  const names = new Set([MANIFEST, MANIFEST_SIGNATURE, ...listed.map(([name]) => name)]);
  for (const name of [...files.keys()].filter((one) => !names.has(one)).sort()) {
    if (LITTER.test(name)) findings.strays.push(name.replace(/^\.\.\//, ""));
    else if (name.startsWith("../")) findings.problems.push(`${name.slice(3)} is outside the pack. Give the pack alone.`);
    else findings.problems.push(`${name} is not in the manifest. It was added after the export.`);
  }
  let done = 0;
  await inBatches(listed, 8, async ([name, hash]) => {
    await findings.attempt(async () => {
      need(files.has(name), `${name} is missing.`);
      const bytes = await readUpTo(MAX_FILE_BYTES, name, files.get(name));
      need((await sha256(bytes)) === hash, `${name} was changed or swapped after the export.`);
    });
    report("Checking files", ++done, listed.length);
  });
  return listed.length;
}

async function checkRack(files, manifest, listed, findings) {
  const read = async (name, limit) => {
    const bytes = await readUpTo(limit, name, files.get(name));
    need((await sha256(bytes)) === listed.files[name], `${name} changed while it was being checked.`);
    return bytes;
  };
  const records = `${listed.folder}/${RECORDS}`;
  need(Object.hasOwn(listed.files, records), "Its records are missing.");
  const rack = new Rack(await readRecords(await read(records, MAX_RECORDS_BYTES), findings.proved));
  const { project, trust } = rack;
  need(
    listed.id === rack.id &&
      [rack.name, ...rack.names].includes(listed.name) &&
      manifest.project === project.id &&
      manifest.name === project.name &&
      manifest.practice === project.practice,
    "Its records are those of another rack or project.",
  );
  need(
    trust.is("laptop", manifest.key) && trust.unrevoked(manifest.key, null),
    "The manifest is not signed by a laptop of its project.",
  );
  const paths = new Map(); // by hash
  for (const [name, hash] of Object.entries(listed.files)) paths.set(hash, [...(paths.get(hash) ?? []), name]);
  for (const { sha256: hash, name } of rack.records.flatMap((record) => record.files)) {
    need(paths.has(hash), `The attachment ${name} is missing, or is not the one that its record names.`);
  }
  const open = async (name) => openPdf(await read(name, MAX_PDF_BYTES), findings.proved);
  const superseded = (name) => name.startsWith(`${listed.folder}/superseded/`);
  const signoffs = await rack.signoffs();
  const current = [];
  for (const signoff of signoffs) {
    need(signoff.document || signoff.lapsed, `${signoff.title} has no PDF.`);
    for (const name of paths.get(signoff.document?.sha256) ?? []) {
      const proved = await signoffOf(await open(name));
      need(proved.record.id === signoff.record.id, `${name} is not the PDF of ${signoff.title}.`);
      if (superseded(name)) continue;
      need(!signoff.lapsed, `${name} is filed as current. ${signoff.lapsed}`);
      current.push(signoff);
    }
  }
  const accepted = [];
  for (const one of acceptances(rack, signoffs)) {
    const why = one.invalid || (current.includes(one.signoff) ? "" : "Its sign-off is superseded.");
    need(one.document || why, `${one.title} has no PDF.`);
    for (const name of paths.get(one.document?.sha256) ?? []) {
      const proved = await acceptanceOf(await open(name));
      need(proved.record.id === one.record.id, `${name} is not the PDF of ${one.title}.`);
      need(!why || superseded(name), `${name} is filed as current. ${why}`);
    }
    if (why) findings.warnings.push(`${one.title} by ${one.who} no longer counts. ${why}`);
    else accepted.push(one);
  }
  return { rack, current, accepted };
}

async function checkPack(everything, findings, report) {
  const files = fromManifest(everything);
  const manifest = await readManifest(files);
  const count = await checkFiles(files, manifest, findings, report);
  if (findings.problems.length) return;
  const witnessed = [];
  let last;
  for (const [done, listed] of manifest.racks.entries()) {
    report("Checking racks", done, manifest.racks.length);
    const checked = await findings.attempt(() => checkRack(files, manifest, listed, findings), `${listed.name}: `);
    if (!checked) continue;
    const { rack, current, accepted } = checked;
    const signers = current.map((one) => one.record.endorser);
    const latest = current.at(-1);
    signers.forEach((key) => findings.signers.add(key));
    const witnesses = accepted.map((one) => one.record.endorser).filter(Boolean);
    await findings.noteKeys(rack, [...signers, ...witnesses, manifest.key]);
    witnessed.push(...(latest ? witnessedHolds(rack, latest.run) : []));
    findings.warnings.push(...(latest ? rack.warnings(latest) : []).map((text) => `${listed.name}: ${text}`));
    findings.racks.push({
      name: listed.name,
      signoff: latest && `${latest.stage}, revision ${latest.number}`,
      signer: latest && rack.trust.members.get(latest.record.endorser).name,
      time: latest && shownTime(latest.record.time),
      accepted: accepted.map((one) => `${one.told}: ${one.signoff.stage}`).join("; "),
    });
    last = rack;
  }
  if (findings.problems.length) return;
  const signed = findings.racks.filter((rack) => rack.signoff).length;
  if (!signed) {
    // With no sign-off, a trusted supervisor's signature on any record is enough. Being listed is not.
    const endorsed = last.dag.records.filter((record) => last.trust.endorsed(record));
    Object.assign(findings, { signers: new Set(endorsed.map((record) => record.endorser)), anySigner: true });
    findings.caveat = ["Unaltered, but no rack is signed off", "It is from the project of the key that you entered."];
    await findings.noteKeys(last, [...findings.signers]);
  }
  Object.assign(findings, { subject: `As-built pack of ${manifest.name}`, practice: manifest.practice });
  findings.facts.push(
    ["Racks signed off", `${signed.toLocaleString("en")} of ${manifest.racks.length.toLocaleString("en")}`],
    ["Files", count.toLocaleString("en")],
    ["Exported by", manifest.person],
    ["Exported at", shownTime(new Date(manifest.made).toISOString())],
  );
  findings.checked.push(
    `All ${counted(count, "file")} match the manifest. None was changed, added or removed.`,
    "The manifest is signed by a laptop of this project. Only that laptop vouches for the tables and summary.",
    "Each rack's records are signed, complete, and from laptops that a supervisor admitted.",
    "Each trace, log and photo is the one that its record names.",
    ...(signed ? ["Each signed PDF is unchanged, and belongs to its rack's records."] : []),
    ...witnessed,
  );
}

/** Checks one file, or a Map of a folder's files by path. Each has a `size` and a `read` function. */
async function check(name, source, report) {
  const findings = new Findings(name);
  await findings.attempt(async () => {
    if (source instanceof Map) return checkPack(source, findings, report);
    const start = byteText(await bytesOf(source.blob.slice(0, 1024)));
    if (start.startsWith("PK")) return checkPack(await zipFiles(source.blob), findings, report);
    need(start.includes("%PDF"), "This is no sign-off PDF and no zip. For a pack, give its whole folder.");
    return checkPdf(source, findings);
  });
  findings.proved.clear();
  return findings;
}
