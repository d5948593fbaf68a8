
// Each verdict is its own item in the browser's storage, so two tabs never overwrite each other's.
// An entry has the sheet's `line` and, if it was given here, its `time` and the `earlier` entry that it replaced.
const PREFIX = `relnoise:${data.key}:`;
const WORDS = new Map([["correct", "yes", "ok", "true"], ["wrong", "no", "false"], ["unsure", "?"], ["swap"], ["suggested"]]
  .flatMap((words) => words.map((word) => [word, words[0]])));
const verdicts = new Map();

function stored(action) {
  try {
    action(localStorage);
  } catch {
    byId("unsaved").hidden = false;
    onbeforeunload = (event) => event.preventDefault();
  }
}

function restoreVerdicts() {
  verdicts.clear();
  for (const row of data.rows.filter((each) => each.verdict)) verdicts.set(row.id, { line: lineOf(row, row.verdict) });
  stored((storage) => {
    for (const key of Object.keys(storage).filter((each) => each.startsWith(PREFIX))) {
      verdicts.set(key.slice(PREFIX.length), JSON.parse(storage.getItem(key)));
    }
  });
}

function setVerdict(id, entry) {
  if (entry) verdicts.set(id, entry);
  else verdicts.delete(id);
  stored((storage) => (entry ? storage.setItem(PREFIX + id, JSON.stringify(entry)) : storage.removeItem(PREFIX + id)));
}

const latestVerdict = () => [...verdicts.values()].reduce((latest, entry) => (entry.time > (latest?.time ?? 0) ? entry : latest), null);

// "correct", "wrong", "swap", "unsure", or another label.
function outcomeOf(row) {
  const line = verdicts.get(row.id)?.line;
  if (!line) return null;
  const word = WORDS.get(line.verdict.toLowerCase());
  if (word && word !== "suggested") return word;
  const label = unguarded(word ? line.suggested : line.verdict);
  return label.toLowerCase() === row.relation.toLowerCase() ? "correct" : `→ ${label}`;
}

// The rows in random order, as far as all have a verdict.
function randomSample() {
  const end = data.sample.findIndex((id) => !verdicts.has(id) || !rowById.has(id));
  return data.sample.slice(0, end < 0 ? undefined : end).map((id) => rowById.get(id)).filter((row) => outcomeOf(row) !== "unsure");
}

function wilsonInterval(hits, size) {
  const z = 1.959964;
  const middle = hits + z * z / 2;
  const reach = z * Math.sqrt(hits * (size - hits) / size + z * z / 4);
  return [middle - reach, middle + reach].map((bound) => Math.max(bound / (size + z * z), 0));
}
