// The page. Text from a file goes in only as text nodes.

const MAX_LISTED = 200;
const ROLES = { supervisor: "Supervisor", laptop: "Laptop", invite: "Invitation", witness: "Witness" };

const byId = (id) => document.getElementById(id);
let results = [];
let latestCheck = 0;

function element(name, classes, ...children) {
  const made = document.createElement(name);
  if (classes) made.className = classes;
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** The fingerprints that the reader typed, or null if they are not whole. */
function typedFingerprints() {
  const digits = byId("fingerprint").value.replace(/[^\p{L}\p{N}]/gu, "").toUpperCase();
  if (!/^([0-9A-F]{32})*$/.test(digits)) return null;
  return (digits.match(/.{32}/g) ?? []).map((one) => one.match(/..../g).join("-"));
}

/** The outcome's class, headline and explanation. */
function verdictOf(findings, typed) {
  const signers = [...findings.signers].map((key) => findings.keys.get(key));
  const strangers = signers.filter((one) => !typed.includes(one.fingerprint));
  if (findings.problems.length || !signers.length) {
    return ["bad", "Not verified", "Do not rely on this copy. Ask whoever sent it for the original."];
  }
  if (!typed.length) {
    const advice = "Anyone can make a key. Compare this fingerprint with the one that the supervisor gave you.";
    return ["open", "Unaltered. Now check who signed it", advice];
  }
  if (findings.anySigner ? strangers.length === signers.length : strangers.length) {
    const advice = "It is unaltered, but the key below is not one that you entered. Ask the supervisor whose it is.";
    return ["bad", "Signed by someone else", advice];
  }
  const scope = "That proves who signed what. It does not judge the readings.";
  if (findings.caveat) return ["warn", ...findings.caveat];
  if (strangers.some((one) => one.role === "witness")) {
    const advice = "Only the crew's supervisor says whose key accepted it. Add the witness's own fingerprint.";
    return ["open", "Unaltered, and from the project of the key that you entered", advice];
  }
  return findings.warnings.length
    ? ["warn", "Unaltered and signed by that key, but look into this", scope]
    : ["good", "Unaltered, and signed by the key that you entered", scope];
}

function list(title, classes, lines) {
  if (!lines.length) return null;
  const items = lines.slice(0, MAX_LISTED).map((line) => element("li", "", line));
  if (lines.length > MAX_LISTED) items.push(element("li", "", `And ${lines.length - MAX_LISTED} more.`));
  return element("section", classes, element("h4", "", title), element("ul", "", items));
}

function table(title, headings, rows, open) {
  if (!rows.length) return null;
  const row = (name, cells) => element("tr", "", cells.map((cell) => element(name, "", cell)));
  const head = element("thead", "", row("th", headings));
  const body = element("tbody", "", rows.map((cells) => row("td", cells)));
  const scrolling = element("div", "wide", element("table", "", head, body));
  return Object.assign(element("details", "", element("summary", "", title), scrolling), { open });
}

function signerBox({ name, fingerprint: print }, typed, refused) {
  const unmatched = refused ? ["bad", "Not one that you entered"] : ["open", "To compare"];
  const [classes, words] = typed.includes(print) ? ["good", "Matches"] : unmatched;
  const label = element("p", "", element("span", "", "Key of ", element("bdi", "", name)), element("b", "", words));
  return element("div", `signer ${classes}`, label, element("code", "", print));
}

function origin({ by, role, revoked }) {
  const first = role === "supervisor" ? "Founded the project" : "The founder's laptop";
  const admitted = by?.role === "invite" ? `Joined with the invitation ${by.name}` : `Admitted by ${by?.name}`;
  return (by ? admitted : first) + (revoked ? ". Since revoked" : "");
}

function details(findings, typed, refused) {
  const fact = ([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value));
  const racks = findings.racks.map((rack) => [
    rack.name,
    rack.signoff ?? element("b", "unsigned", "Not signed off"),
    rack.signer,
    rack.time,
    rack.accepted,
  ]);
  const keys = Array.from(findings.keys.values(), (one) => [
    `${ROLES[one.role]}: ${one.name}`,
    element("code", "", one.fingerprint),
    origin(one),
  ]);
  return [
    element("dl", "", findings.facts.map(fact)),
    ...Array.from(findings.signers, (key) => signerBox(findings.keys.get(key), typed, refused)),
    list("Look into this", "warnings", findings.warnings),
    list("What was checked", "checked", findings.checked),
    table("Racks", ["Rack", "Filed as current", "Signed by", "Signed at", "Accepted by"], racks, racks.length <= 20),
    table("Every key, back to the founder's", ["Key", "Fingerprint", "Why it counts"], keys, false),
  ];
}

function card(findings, typed) {
  const [classes, headline, advice] = verdictOf(findings, typed);
  const sound = !findings.problems.length;
  return element(
    "article",
    classes,
    element("header", "", element("h2", "", headline), element("p", "", advice)),
    element(
      "div",
      "body",
      element("h3", "", findings.subject),
      sound && element("p", "source", findings.source, findings.sha256 && ` · SHA-256 ${findings.sha256}`),
      findings.practice && element("p", "practice", "PRACTICE project. Its readings may come from simulators."),
      list("What is wrong", "problems", findings.problems),
      sound && details(findings, typed, classes === "bad"),
      list("Left by a file manager or an office program, and not checked", "strays", findings.strays),
    ),
  );
}

function show() {
  const typed = typedFingerprints();
  byId("incomplete").hidden = typed !== null;
  byId("results").replaceChildren(...results.map((findings) => card(findings, typed ?? [])));
}

/** Takes away the last result, so that it cannot pass for that of the next file. */
function clear() {
  results = [];
  byId("busy").hidden = true;
  show();
  return ++latestCheck;
}

/** `gather` gives pairs of name and source, each of which gets a result of its own. */
async function checkAll(gather) {
  const mine = clear();
  const report = (words, done, total) => {
    if (mine !== latestCheck) return;
    byId("doing").textContent = total ? `${words}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : words;
    if (total) byId("bar").value = done / total;
    else byId("bar").removeAttribute("value");
  };
  report("Reading");
  byId("busy").hidden = false;
  const unread = new Findings("What you gave");
  const sources = await unread.attempt(gather);
  const found = sources ? [] : [unread];
  for (const [name, source] of sources ?? []) found.push(await check(name, source, report));
  if (mine !== latestCheck) return;
  results = found;
  byId("busy").hidden = true;
  show();
  byId("results").scrollIntoView({ block: "nearest" });
}

const sourceOf = (blob) => ({ blob, size: blob.size, read: () => bytesOf(blob) });

/** Sorts pairs of path and file into packs and single files. */
function sources(pairs) {
  // macOS can decompose accented letters in the names that it copies.
  const files = pairs.map(([path, file]) => [path.normalize("NFC"), sourceOf(file)]);
  need(files.length, "There are no files in it.");
  if (files.length > 1 && files.some(([path]) => path === MANIFEST)) return [["The files that you gave", new Map(files)]];
  const found = new Map();
  for (const [path, source] of files) {
    const [top, ...below] = path.split("/");
    if (!below.length) found.set(top, source);
    else found.set(top, (found.get(top) ?? new Map()).set(below.join("/"), source));
  }
  return [...found];
}

async function filesBelow(entry, path = entry.name) {
  const ask = (owner, method) => new Promise((resolve, reject) => owner[method](resolve, reject));
  if (entry.isFile) return [[path, await ask(entry, "file")]];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await ask(reader, "readEntries")).length; ) {
    found.push(...(await Promise.all(some.map((one) => filesBelow(one, `${path}/${one.name}`)))));
  }
  return found.flat();
}

/**
 * Chromium lets no script in a local page list a dropped folder in full. It does list one that is dropped on
 * the folder input, so that covers the window while something with no file type is dragged.
 */
function dragged(event) {
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const folder = items.length === 1 && !items[0].type && "getAsFileSystemHandle" in items[0];
  byId("drop").classList.toggle("over", items.length > 0);
  byId("folder").classList.toggle("everywhere", folder);
  if (folder && results.length) clear(); // listing it takes time, and may come to nothing
  if (items.length && !folder) event.preventDefault();
}

function rest() {
  byId("drop").classList.remove("over");
  byId("folder").classList.remove("everywhere");
}

function dropped(event) {
  if (event.target === byId("folder") && event.target.classList.contains("everywhere")) return;
  rest();
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  if (!items.length) return; // text may be on its way to the fingerprint's box
  event.preventDefault();
  // The items are emptied when this event ends.
  const taken = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const gather = ([entry, file]) => (entry?.isDirectory ? filesBelow(entry) : [[file.name, file]]);
  const unread = "This browser did not hand over what you dropped. Choose it with one of the buttons.";
  checkAll(() => orElse(unread, async () => sources((await Promise.all(taken.map(gather))).flat())));
}

function start() {
  try {
    new DecompressionStream("deflate-raw");
    need(crypto.subtle && [].findLast);
  } catch {
    return; // the page goes on saying that this browser cannot check
  }
  byId("unable").hidden = true;
  byId("tool").hidden = false;
  for (const input of [byId("file"), byId("folder")]) {
    input.addEventListener("change", () => {
      const pairs = Array.from(input.files, (file) => [file.webkitRelativePath || file.name, file]);
      rest();
      input.value = ""; // so that the same file can be chosen again
      checkAll(() => sources(pairs));
    });
  }
  byId("folder").addEventListener("click", clear);
  byId("fingerprint").addEventListener("input", show);
  for (const name of ["dragenter", "dragover"]) addEventListener(name, dragged);
  for (const name of ["dragleave", "pointermove"]) addEventListener(name, (event) => event.relatedTarget || rest());
  addEventListener("drop", dropped);
}

start();
