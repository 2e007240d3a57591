// The view of the whole report, or of the project, days and cause that were chosen.

function overview(choice) {
  const slice = sliceFor(choice);
  const isWhole = !choice.project && !choice.from && !choice.cause;
  if (!usage.length) return [lossChart(choice)];
  if (!slice.usage.length) return [chips(choice), card("empty", "No requests match this choice."), lossChart(choice)];

  const causesAndProjects = el("div", { class: "pair" }, causesCard(slice), projectsCard(slice));
  const top = [summary(slice, isWhole), lossChart(choice)];
  const bottom = [largestCard(slice), daysCard(slice)];
  if (!isWhole) return [chips(choice), top, sessionsCard(slice, choice), causesAndProjects, bottom];
  return [
    top,
    causesAndProjects,
    fromTemplate("advice-template"),
    sessionsCard(slice, choice),
    bottom,
    backgroundCards(),
  ];
}

function chips({ project, from, to, cause }) {
  const chip = (text, changes) =>
    el("a", { class: "chip", href: addressWith(changes), "aria-label": `Remove the filter: ${text}` }, text);
  return el(
    "nav",
    { class: "chips", "aria-label": "Filters" },
    el("a", { href: "#" }, "← Whole report"),
    project && chip(project, { project: null }),
    from && chip(dayRange(from, to), { from: null, to: null }),
    cause && chip(cause, { cause: null }),
  );
}

function lossTile(totals, ...extras) {
  const share = shareOf(totals.lost, totals.spent);
  const ofSpend = share === null ? "" : `${percent(share)} of what was spent, in `;
  const kinds = partsByKind(totals.losses).map(({ kind, lost }) =>
    el(
      "li",
      { class: lost === 0 ? "soft" : undefined },
      swatch(kind),
      el("span", {}, kindNames[kind]),
      el("b", {}, money(lost)),
    ),
  );
  const headline = tile("Lost", money(totals.lost), `${ofSpend}${plural(totals.rewrites, "rewrite")}`);
  const split = el("div", { class: "split" }, lossBar(totals.losses, totals.lost), el("ul", {}, kinds));
  headline.append(...extras);
  return el("section", { class: "card hero", id: "lost" }, headline, split);
}

function summary(slice, isWhole) {
  const totals = totalsOf(slice);
  const sessionCount = new Set(slice.usage.map((row) => row.session)).size;
  const spent = tile(
    "Spent",
    money(totals.spent),
    `${plural(totals.requests, "request")} in ${plural(sessionCount, "session")}`,
  );
  const days = totalsBy(slice, (row) => row.day);
  const most = largest(days, "lost");
  const worst = most > 0 && days.length > 1 && days.find((day) => day.lost === most);
  const worstDay = worst && tile("Worst day", money(most), dayLink(worst.key));
  const change = isWhole ? [fromTemplate("change-template")] : [];
  return el(
    "div",
    { class: "summary" },
    lossTile(totals, ...change),
    el("section", { class: "card side" }, spent, worstDay),
  );
}

function dayLink(day) {
  return link({ from: day, to: day }, longDay(day));
}

// A name with a bar of its loss below it.
function rankedColumn(title, rows, sortValue, name) {
  const most = largest(rows, "lost");
  return textColumn(title, sortValue, (row) => [name(row), lossBar(row.losses, most)]);
}

function causesCard(slice) {
  const rows = [...groupBy(slice.losses, (loss) => loss.cause)].map(([key, group]) => ({
    key,
    ...totalsOf({ usage: [], losses: group }),
  }));
  if (!rows.length) return card("why", "Why", "No cache was lost.");
  const name = rankedColumn(
    "Cause",
    rows,
    (row) => row.key,
    (row) => link({ cause: row.key }, row.key),
  );
  return card("why", "Why", null, table("Causes", [name, amountColumn("Times", "rewrites", number), lostColumn], rows));
}

function projectsCard(slice) {
  const rows = totalsBy(slice, (row) => row.project);
  const name = rankedColumn(
    "Project",
    rows,
    (row) => row.key,
    (row) => link({ project: row.key }, row.key),
  );
  return card("where", "Where", null, table("Projects", [name, spentColumn, lostColumn], rows));
}

function sessionsCard(slice, choice) {
  const rows = totalsBy(slice, (row) => row.session).filter((row) => !choice.cause || row.rewrites);
  const open = ({ key }) =>
    el("a", { href: addressWith({ session: key.id }), "aria-label": sessionName(key) }, sessionPlace(key));
  const name = rankedColumn("Session", rows, ({ key }) => sessionPlace(key), open);
  const began = timeColumn("Began", ({ key }) => key.beganAt);
  const columns = [name, began, requestsColumn, rewritesColumn, { ...spentColumn, ...EXTRA }, shareColumn, lostColumn];
  const note = `Open one to see its timeline.${choice.from ? " These figures are for the chosen days only." : ""}`;
  return card("sessions", "Sessions", note, table("Sessions", columns, rows));
}

function largestCard(slice) {
  if (!slice.losses.length) return null;
  const what = (loss) => [
    link({ session: loss.session.id, at: loss.at }, loss.cause),
    el("small", {}, sessionPlace(loss.session)),
  ];
  const columns = [
    textColumn("Cause", (loss) => loss.cause, what),
    timeColumn("When", (loss) => loss.at),
    {
      title: "Unused for",
      value: (loss) => loss.unusedSeconds,
      cell: (loss) => duration(loss.unusedSeconds),
      isExtra: true,
    },
    {
      title: "Cache lasts",
      value: (loss) => loss.lastsSeconds,
      cell: (loss) => duration(loss.lastsSeconds),
      isExtra: true,
    },
    amountColumn("Tokens", "tokens", tokens, EXTRA),
    lostColumn,
  ];
  return card("rewrites", "Rewrites", null, table("Rewrites", columns, slice.losses));
}

function daysCard(slice) {
  const rows = totalsBy(slice, (row) => row.day);
  if (rows.length < 2) return null;
  const name = rankedColumn(
    "Day",
    rows,
    (row) => row.key,
    (row) => dayLink(row.key),
  );
  return card(
    "days",
    "Days",
    null,
    table("Days", [name, requestsColumn, rewritesColumn, spentColumn, shareColumn, lostColumn], rows),
  );
}
