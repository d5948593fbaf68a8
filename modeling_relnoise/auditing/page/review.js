
// The progress bar fills at each multiple of this.
const GOAL = 200;
const KEYS = { c: "correct", w: "wrong", r: "another", s: "swap", u: "unsure", z: "undo", d: "download", l: "load" };
let current = null;

const say = (text) => { byId("message").textContent = text; };
const nextRow = () => rowById.get(data.queue.find((id) => !verdicts.has(id)));

function claimOf(row) {
  const [head, tail] = ["head", "tail"].map((role) => element("mark", role, nameOf(row, role)));
  if (row.relation === "NA") return ["None of the relations holds from ", head, " to ", tail, "."];
  return row.claim ? [row.claim] : [head, ` — ${row.relation} → `, tail];
}

// The sources' opinion is left off the card, so that it does not sway the verdict.
function show(row) {
  current = row;
  const outcome = row && outcomeOf(row);
  byId("text").replaceChildren(...(row ? highlight(row) : ["No row is left to review here."]));
  byId("question").textContent = row ? "Going by this sentence alone:" : "Download the verdicts, and give the file to relnoise as --reviews.";
  byId("claim").replaceChildren(...(row ? claimOf(row) : []));
  byId("about").textContent = row ? `Label: ${row.relation}${outcome ? ` · Your verdict: ${outcome}` : ""}` : "";
  for (const id of ["correct", "wrong", "another", "unsure"]) byId(id).disabled = !row;
  byId("swap").disabled = !row || row.relation === "NA";
  byId("undo").disabled = !latestVerdict();
  byId("download").disabled = !verdicts.size;
  showProgress();
  showPage(first);
}

function showProgress() {
  const left = data.queue.filter((id) => !verdicts.has(id)).length;
  const goal = Math.min((Math.floor(verdicts.size / GOAL) + 1) * GOAL, verdicts.size + left);
  byId("progress").textContent = `${count(verdicts.size)} of ${count(goal)} reviewed`;
  Object.assign(byId("bar"), { max: goal || 1, value: verdicts.size });
  const sample = randomSample();
  const groups = sample.length ? [["All", sample], ...Map.groupBy(sample, (row) => row.relation)] : [];
  byId("rates").replaceChildren(...groups.map(([name, rows]) => {
    const wrong = rows.filter((row) => outcomeOf(row) !== "correct").length;
    const interval = wilsonInterval(wrong, rows.length).map(percent).join(" to ");
    return tableRow("", [name, count(rows.length), percent(wrong / rows.length), interval]);
  }));
}

function judge(verdict, suggested) {
  const time = Math.max(Date.now(), (latestVerdict()?.time ?? 0) + 1);
  setVerdict(current.id, { line: lineOf(current, verdict, suggested), time, earlier: verdicts.get(current.id) });
  say(`Last verdict: ${outcomeOf(current)} (${nameOf(current, "head")}, ${nameOf(current, "tail")})`);
  show(nextRow());
}

function undo() {
  const { line, earlier } = latestVerdict();
  setVerdict(line.id, earlier);
  say("Undone.");
  show(rowById.get(line.id) ?? nextRow());
}

function choose(relation) {
  byId("picker").close();
  // A relation may be spelled like a verdict.
  judge(WORDS.has(relation.toLowerCase()) ? "suggested" : relation, relation);
}

function listRelations() {
  const typed = byId("filter").value.trim().toLowerCase().replaceAll("_", " ");
  const plain = (name) => name.toLowerCase().replaceAll("_", " ");
  const rank = (name) => (plain(name) === typed ? 0 : plain(name).startsWith(typed) ? 2 : 4) + (name !== current.suggested);
  const names = data.relations.filter((name) => name !== current.relation && plain(name).includes(typed));
  byId("matches").replaceChildren(...names.sort((a, b) => rank(a) - rank(b)).map((name) => button(() => choose(name), name)));
}

function pickRelation() {
  byId("filter").value = "";
  listRelations();
  byId("picker").showModal();
}

function download() {
  const sheet = new Blob([sheetOf([...verdicts.values()].map(({ line }) => line))], { type: "text/csv" });
  Object.assign(element("a", ""), { href: URL.createObjectURL(sheet), download: "verdicts.csv" }).click();
}

async function load(file) {
  const lines = readSheet(await file.text());
  byId("file").value = "";
  if (!lines) return say(`${file.name} is not a CSV file in UTF-8 with the columns "verdict" and "id".`);
  if (!lines.some((line) => rowById.has(line.id))) return say(`${file.name} has no verdict on a row of this page.`);
  const fresh = lines.filter((line) => !verdicts.has(line.id));
  for (const line of fresh) setVerdict(line.id, { line });
  const kept = lines.length - fresh.length;
  say(`Loaded ${count(fresh.length)} verdicts.${kept ? ` ${count(kept)} rows keep the verdict that they had here.` : ""}`);
  show(nextRow());
}

for (const verdict of ["correct", "swap", "unsure"]) byId(verdict).onclick = () => judge(verdict);
// If a row with no relation is wrong, it has one.
byId("wrong").onclick = () => (current.relation === "NA" ? pickRelation() : judge("wrong"));
byId("another").onclick = pickRelation;
byId("undo").onclick = undo;
byId("download").onclick = download;
byId("load").onclick = () => byId("file").click();
byId("file").onchange = () => load(byId("file").files[0]);
byId("filter").oninput = listRelations;
byId("picker").onkeydown = (event) => {
  const stops = [byId("filter"), ...byId("matches").children];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "Enter" && event.target === stops[0] && !event.isComposing) stops[1]?.click();
  else return;
  event.preventDefault();
};
onkeydown = (event) => {
  const typing = byId("picker").open || event.target.matches("#filters *");
  // On a keyboard of another script, the key's place counts.
  const letter = /^[\x20-\x7e]$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const action = KEYS[letter.toLowerCase()];
  if (!action || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  byId(action).click();
  if (!["d", "l"].includes(letter.toLowerCase())) byId("review").scrollIntoView({ block: "nearest" });
};
onstorage = () => {
  restoreVerdicts();
  if (!byId("picker").open) show(nextRow());
};
restoreVerdicts();
show(nextRow());
