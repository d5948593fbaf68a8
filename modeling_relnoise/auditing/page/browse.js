
// Drawing one page at a time keeps the cost of a keystroke apart from the size of the audit.
const PAGE_SIZE = 100;
const isChanged = (row) => row.suggested !== row.relation;
let matches = data.rows;
let first = 0;

function drawRow(row) {
  const sentence = element("p", "sentence", ...highlight(row));
  sentence.dir = "auto";
  const suggestion = isChanged(row) ? [" → ", element("span", "suggested", row.suggested)] : [];
  const outcome = outcomeOf(row);
  const review = button(() => {
    show(row);
    byId("review").scrollIntoView();
    byId("correct").focus();
  }, outcome ? `Your verdict: ${outcome}` : "Review");
  return element("article", "",
    element("span", "score", row.score.toFixed(2)),
    sentence,
    element("p", "", element("span", "label", row.relation), ...suggestion, review),
    element("p", "note", row.note));
}

function showPage(start) {
  first = start;
  const page = matches.slice(first, first + PAGE_SIZE);
  byId("rows").replaceChildren(...page.map(drawRow));
  byId("count").textContent = page.length
    ? `${count(first + 1)}–${count(first + page.length)} of ${count(matches.length)}` : "No rows match";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= matches.length;
}

function turnPage(step) {
  showPage(first + step * PAGE_SIZE);
  byId("filters").scrollIntoView();
}

function applyFilters() {
  const relation = byId("relation").value;
  const lowest = byId("score").value === "" ? -Infinity : byId("score").valueAsNumber;
  const changedOnly = byId("changed").checked;
  const query = byId("search").value.trim().toLowerCase();
  matches = data.rows.filter((row) =>
    (!relation || row.relation === relation) && row.score >= lowest && (!changedOnly || isChanged(row))
    && (!query || (row.searchable ??= `${row.text}\n${row.note}`.toLowerCase()).includes(query)));
  showPage(0);
}

function drawTally({ name, size, changed, mean }) {
  // Long names such as /people/person/nationality wrap after a slash.
  const filter = button(() => {
    byId("relation").value = name;
    applyFilters();
  }, ...name.split(/(?<=\/)/).flatMap((part) => [part, element("wbr", "")]));
  const line = tableRow("share", [filter, count(size), mean.toFixed(2), percent(changed / size)]);
  line.style.setProperty("--share", percent(changed / size));
  return line;
}

function summary() {
  const total = (field) => data.tallies.reduce((sum, tally) => sum + tally[field], 0);
  const held = data.rows.length < total("size")
    ? ` This page holds the ${count(data.rows.length)} that are most doubtful or come first for review.` : "";
  return `Rows: ${count(total("size"))}. Another label is suggested for ${count(total("changed"))}.${held}`;
}

byId("relation").append(...data.tallies.map(({ name }) => name).sort().map((name) => new Option(name, name)));
byId("relations").append(...data.tallies.sort((a, b) => b.mean - a.mean).map(drawTally));
byId("summary").textContent = summary();
byId("filters").oninput = applyFilters;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
