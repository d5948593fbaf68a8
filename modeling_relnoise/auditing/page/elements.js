"use strict";
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const data = JSON.parse(byId("data").textContent);
const rowById = new Map(data.rows.map((row) => [row.id, row]));
byId("data").remove();

// Strings become text nodes, so nothing from the data is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function button(action, ...children) {
  return Object.assign(element("button", "", ...children), { onclick: action });
}

const tableRow = (className, cells) => element("tr", className, ...cells.map((cell) => element("td", "", cell)));

// Offsets count code points, not UTF-16 units.
const nameOf = (row, role) => Array.from(row.text).slice(...row[role]).join("");

// Cuts at every span's ends, since spans may nest or cross.
function highlight(row) {
  const characters = Array.from(row.text);
  const cuts = [...new Set([0, ...row.head, ...row.tail, characters.length])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const text = characters.slice(start, end).join("");
    const roles = ["head", "tail"].filter((role) => row[role][0] <= start && end <= row[role][1]);
    return roles.length ? element("mark", roles.join(" "), text) : text;
  });
}
