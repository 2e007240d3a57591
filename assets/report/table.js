// Tables that sort. One that shows only its first rows sums up the rest, so that it always adds up to its total.
//
// A column has a `title`, a `value(row)` to sort by and a `cell(row)` to show.
// `isText` columns sort upwards first and are not summed. `isExtra` ones are left out on a narrow screen.

const FIRST_ROWS = 6;
const MORE_ROWS = 50;
const tableStates = new Map(); // by name, so that a table is as it was left after a visit to a session

function textColumn(title, value, cell = value) {
  return { title, value, cell, isText: true };
}

function amountColumn(title, field, format, options) {
  return { title, field, value: (row) => row[field], cell: (row) => format(row[field]), ...options };
}

function timeColumn(title, instantOf) {
  const cell = (row) => {
    const { day, minute } = localTime(instantOf(row));
    return [el("time", {}, dayWithYear(day)), " ", el("span", { class: "soft" }, minute)];
  };
  return { title, value: instantOf, cell };
}

const EXTRA = { isExtra: true };
const lostColumn = amountColumn("Lost", "lost", money, { isMain: true });
const spentColumn = amountColumn("Spent", "spent", money);
const rewritesColumn = amountColumn("Rewrites", "rewrites", number, EXTRA);
const requestsColumn = amountColumn("Requests", "requests", number, EXTRA);
const shareColumn = {
  title: "Share lost",
  value: (row) => shareOf(row.lost, row.spent),
  cell: (row) => percent(shareOf(row.lost, row.spent)),
  isExtra: true,
};

function table(name, columns, rows, firstSort = lostColumn) {
  if (!tableStates.has(name)) tableStates.set(name, { title: firstSort.title, isUpwards: false, shown: FIRST_ROWS });
  const state = tableStates.get(name);
  const holder = el("div", {});

  function change(changes, focusSelector) {
    Object.assign(state, changes);
    draw();
    holder.querySelector(focusSelector)?.focus();
  }

  function heading(column) {
    const isSorted = column.title === state.title;
    const isUpwards = isSorted ? !state.isUpwards : Boolean(column.isText);
    const onclick = () => change({ title: column.title, isUpwards }, "[aria-sort] button");
    const direction = state.isUpwards ? "ascending" : "descending";
    const attributes = { scope: "col", class: classOf(column), "aria-sort": isSorted ? direction : undefined };
    return el("th", attributes, el("button", { onclick }, column.title));
  }

  function restRow(rest) {
    const firstNewRow = `tbody tr:nth-child(${state.shown + 1})`;
    const onclick = () => change({ shown: state.shown + MORE_ROWS }, `${firstNewRow} a, ${firstNewRow}:not(:has(a))`);
    return sumRow(columns, rest, el("button", { class: "more", onclick }, `${number(rest.length)} more`));
  }

  function draw() {
    const sorted = sortedBy(
      rows,
      columns.find((column) => column.title === state.title),
      state.isUpwards,
    );
    const shown = sorted.slice(0, sorted.length === state.shown + 1 ? sorted.length : state.shown);
    const rest = sorted.slice(shown.length);
    const head = el("thead", {}, el("tr", {}, columns.map(heading)));
    const body = el(
      "tbody",
      {},
      shown.map((row) => bodyRow(columns, row)),
      rest.length > 0 && restRow(rest),
    );
    const foot = rows.length > 1 && el("tfoot", {}, sumRow(columns, rows, "Total"));
    holder.replaceChildren(el("table", { "aria-label": name }, head, body, foot));
  }

  draw();
  return holder;
}

function classOf(column) {
  return classNames({ amount: !column.isText, extra: column.isExtra, "main-amount": column.isMain });
}

const alphabet = new Intl.Collator("en", { numeric: true });

function sortedBy(rows, column, isUpwards) {
  const size = (amount) => amount ?? Number.MIN_VALUE; // an unknown amount is still more than none
  const compare = (a, b) => (typeof a === "string" ? alphabet.compare(a, b) : size(a) - size(b));
  const sign = isUpwards ? 1 : -1;
  return rows.toSorted((a, b) => sign * compare(column.value(a), column.value(b)));
}

function bodyRow(columns, row) {
  return el(
    "tr",
    { tabindex: -1 },
    columns.map((column) => el("td", { class: classOf(column) }, column.cell(row))),
  );
}

function sumRow(columns, rows, label) {
  const fields = columns.map((column) => column.field).filter(Boolean);
  const sums = Object.fromEntries(fields.map((field) => [field, sum(rows, field)]));
  const hasSum = (column) => column.field || column === shareColumn;
  const cells = columns
    .slice(1)
    .map((column) => el("td", { class: classOf(column) }, hasSum(column) && column.cell(sums)));
  return el("tr", { class: "sum" }, el("td", {}, label), cells);
}
