
// The sheet that --reviews reads. A line is an object of cells, as they stand in the file.
const COLUMNS = ["verdict", "head", "relation", "tail", "suggested", "text", "id",
  "head_start", "head_end", "tail_start", "tail_end", "head_type", "tail_type"];
const wouldRun = (text) => /^\s*[=+\-@＝＋－＠]/.test(text);
const guarded = (text) => (wouldRun(text) ? `'${text}` : text);
const unguarded = (cell = "") => (guarded(cell.slice(1)) === cell ? cell.slice(1) : cell);

function lineOf(row, verdict, suggested = row.suggested) {
  const line = { verdict, suggested, relation: row.relation, text: row.text, id: row.id };
  ["head", "tail"].forEach((role, index) => {
    line[role] = nameOf(row, role);
    line[`${role}_type`] = row.types[index] ?? "";
    // The apostrophe before a text that a spreadsheet would run counts in the spans.
    [line[`${role}_start`], line[`${role}_end`]] = row[role].map((offset) => String(offset + wouldRun(row.text)));
  });
  return Object.fromEntries(Object.entries(line).map(([column, cell]) => [column, guarded(cell)]));
}

function sheetOf(lines) {
  const quoted = (cell = "") => `"${guarded(cell).replaceAll('"', '""')}"`;
  const cells = [COLUMNS, ...lines.map((line) => COLUMNS.map((column) => line[column]))];
  return `\ufeff${cells.map((each) => `${each.map(quoted).join(",")}\r\n`).join("")}`;
}

function cellsOf(text, separator) {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n|\\n|\\r|$)`, "g");
  const lines = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator) lines.push([]);
  }
  return lines;
}

// The lines that have a verdict, or null if the text is no sheet.
function readSheet(text) {
  const names = (cells) => cells.map((cell) => cell.trim().toLowerCase().replaceAll(" ", "_"));
  for (const separator of ",;\t") {
    const lines = cellsOf(text, separator);
    const header = lines.findIndex((cells) => names(cells).includes("verdict") && names(cells).includes("id"));
    if (header < 0) continue;
    const columns = names(lines[header]);
    return lines.slice(header + 1)
      .map((cells) => Object.fromEntries(COLUMNS.map((column) => [column, cells[columns.indexOf(column)] ?? ""])))
      .map((line) => ({ ...line, id: line.id.trim().toLowerCase(), verdict: line.verdict.trim() }))
      .filter((line) => line.verdict && line.id && line.id !== "id");
  }
  return null;
}
