"use strict";
const racks = [...document.querySelectorAll(".rack")];
const [form, words, state, count] = ["find", "words", "state", "count"].map(id => document.getElementById(id));
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const folded = new Map();

function search() {
  const wanted = plain(words.value).split(/\s+/).filter(Boolean);
  for (const rack of racks) {
    if (wanted.length && !folded.has(rack)) folded.set(rack, plain(rack.dataset.lines).split("\n"));
    // The first line is the rack itself. Each of the others is a cable, a device, a part or a punch item.
    const [own, ...lines] = folded.get(rack) || [""];
    const rest = wanted.filter(word => !own.includes(word));
    const hits = rest.length ? lines.flatMap((line, at) => rest.every(word => line.includes(word)) ? [at] : []) : [];
    rack.hidden = (rest.length > 0 && !hits.length) || !(!state.value || rack.dataset.states.split("|").includes(state.value));
    const shown = hits.length ? rack.dataset.lines.split("\n") : [];
    const more = hits.length > 2 ? ` and ${hits.length - 2} more` : "";
    rack.querySelector(".found").textContent = hits.slice(0, 2).map(at => shown[at + 1]).join("; ") + more;
  }
  const left = racks.filter(rack => !rack.hidden).length;
  count.textContent = `${left} of ${racks.length}`;
  document.getElementById("none").hidden = left > 0;
}

// A long list of evidence becomes links only when it is opened, so that a large pack's page opens quickly.
document.addEventListener("toggle", event => {
  const list = event.target.querySelector(":scope > ul[data-files]");
  if (!list) return;
  const items = JSON.parse(list.dataset.files).flatMap(([place, names]) => names.map(name => {
    const item = document.createElement("li"), link = item.appendChild(document.createElement("a"));
    link.textContent = place + name;
    link.href = (list.dataset.folder + place + name).split("/").map(encodeURIComponent).join("/");
    return item;
  }));
  list.replaceChildren();
  for (const item of items) list.append(item);
  delete list.dataset.files;
}, true);

form.hidden = false;
form.addEventListener("input", search);
search();
