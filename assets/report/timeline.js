// The view of one session: its requests, pauses and rewrites in order of time.

const LANE_NAMES = { main: "Main thread", subagent: "Sub-agents", background: "Pings and other side requests" };
const MOST_TIMELINE_BARS = 160;

function sessionView(session) {
  const isOwn = (row) => row.session === session;
  const totals = totalsOf({ usage: usage.filter(isOwn), losses: losses.filter(isOwn) });
  const stretches = stretchesOf(session);
  const ownRewrites = rewrites.filter(isOwn);
  const lasted = largest(stretches, "endedAt") - stretches[0].at;
  const side = el(
    "section",
    { class: "card side" },
    tile("Spent", money(totals.spent), `${plural(totals.requests, "request")} over ${duration(lasted)}`),
    tile("Largest context", tokens(largest(stretches, "contextTokens")), "tokens"),
  );
  const isFolded = stretches.length < totals.requests;
  const note =
    isFolded &&
    "To keep this file small, requests are grouped and the shorter pauses are left out. A report on fewer days or one project has more detail.";
  const onlyLosses = el("label", {}, el("input", { type: "checkbox" }), "Show only the losses");
  return [
    el("nav", { class: "chips" }, link({ session: null, at: null }, "← Back")),
    el(
      "div",
      { class: "session-name" },
      el("h2", {}, sessionName(session)),
      el("p", { class: "soft" }, "Session ", el("code", {}, session.id)),
    ),
    el("div", { class: "summary" }, lossTile(totals), side),
    contextCard(stretches, ownRewrites),
    card("timeline", "Timeline", note, totals.rewrites > 0 && onlyLosses, eventList(stretches, ownRewrites)),
  ];
}

// One bar for each stretch, or for several if they are too many to draw. Each rewrite is in the last that began by then.
function contextBars(stretches, ownLosses) {
  const perBar = Math.ceil(stretches.length / MOST_TIMELINE_BARS);
  const bars = [];
  for (let place = 0; place < stretches.length; place += perBar) {
    const group = stretches.slice(place, place + perBar);
    const contextTokens = largest(group, "contextTokens");
    const { lane } = group.find((stretch) => stretch.contextTokens === contextTokens);
    bars.push({
      at: group[0].at,
      lane,
      contextTokens,
      requests: sum(group, "requests"),
      spent: sum(group, "spent"),
      losses: [],
    });
  }
  for (const loss of ownLosses) (bars.findLast((bar) => bar.at <= loss.at) ?? bars[0]).losses.push(loss);
  return bars;
}

function contextBar(bar, top) {
  const { day, minute } = localTime(bar.at);
  const facts = `${plural(bar.requests, "request")}, ${tokens(bar.contextTokens)} tokens, ${money(bar.spent)}`;
  const lost = bar.losses.map((loss) => `. ${loss.cause}, ${money(loss.lost)} lost`).join("");
  const ink = el("i", {
    class: `ink ${bar.losses[0]?.kind ?? bar.lane}`,
    style: `height: ${(100 * bar.contextTokens) / top}%`,
  });
  const label = `${shortDay(day)} ${minute}: ${facts}${lost}`;
  if (!bar.losses.length) return el("span", { role: "img", "aria-label": label }, ink);
  return el("a", { href: addressWith({ at: bar.losses[0].at }), "aria-label": label }, ink);
}

function contextCard(stretches, ownRewrites) {
  const ownLosses = ownRewrites.filter((rewrite) => rewrite.kind);
  const bars = contextBars(stretches, ownLosses);
  const inks = new Set(bars.map((bar) => bar.losses[0]?.kind ?? bar.lane));
  const keys = Object.entries({ ...LANE_NAMES, ...kindNames }).filter(([ink]) => inks.has(ink));
  const isOneDay = localTime(bars[0].at).day === localTime(bars.at(-1).at).day;
  const label = ({ day, minute }) => (isOneDay ? minute : `${minute}\n${shortDay(day)}`);
  const chart = chartFrame({
    most: Math.max(largest(bars, "contextTokens"), 1000),
    axisLabel: tokens,
    barsFor: (top) => bars.map((bar) => contextBar(bar, top)),
    axis: labelAxis(bars.map(({ at }) => label(localTime(at)))),
    hint: "Requests in order, with the pauses closed up.",
  });
  return card("context", "Tokens sent with each request", null, legend(keys), chart);
}

// Joins the stretches of each lane into runs. A pause or a rewrite ends every lane's run, so the list stays in order.
function runsOf(stretches, ownRewrites) {
  const rewritten = new Set(ownRewrites.map(({ lane, at }) => `${lane} ${at}`));
  const runs = [];
  const open = new Map(); // by lane
  for (const stretch of stretches) {
    if (stretch.pauseSeconds || rewritten.has(`${stretch.lane} ${stretch.at}`)) open.clear();
    if (!open.has(stretch.lane)) {
      open.set(stretch.lane, []);
      runs.push(open.get(stretch.lane));
    }
    open.get(stretch.lane).push(stretch);
  }
  return runs;
}

function eventList(stretches, ownRewrites) {
  // The sort is stable, so at one instant a pause ends, the cache is rewritten, and then the requests run.
  const events = [
    ...stretches
      .filter((stretch) => stretch.pauseSeconds)
      .map((stretch) => ({ at: stretch.at, row: pauseRow(stretch), isPause: true })),
    ...ownRewrites.map((rewrite) => ({ at: rewrite.at, row: rewriteRow(rewrite) })),
    ...runsOf(stretches, ownRewrites).map((run) => ({ at: run[0].at, row: runRow(run) })),
  ].sort((a, b) => a.at - b.at);

  const daysWithLoss = new Set(ownRewrites.filter(({ kind }) => kind).map(({ at }) => localTime(at).day));
  const rows = [];
  let lastShownDay;
  for (const { at, row, isPause } of events) {
    const { day } = localTime(at);
    if (day !== lastShownDay && !isPause) {
      rows.push(el("li", { class: daysWithLoss.has(day) ? "day has-loss" : "day" }, el("h3", {}, longDay(day))));
      lastShownDay = day;
    }
    rows.push(row);
  }
  return el("ol", { class: "events" }, rows);
}

function eventRow(attributes, time, ink, what, amount) {
  const mark = el("span", { class: "mark" }, ink && swatch(ink));
  return el("li", attributes, el("time", {}, time), mark, el("div", {}, what), el("span", { class: "amount" }, amount));
}

function pauseRow({ at, pauseSeconds, waitingOn }) {
  return eventRow(
    { class: "pause" },
    localTime(at - pauseSeconds).minute,
    null,
    `Pause of ${duration(pauseSeconds)}, waiting for ${waitingOn}`,
  );
}

function rewriteRow(rewrite) {
  const time = localTime(rewrite.at).minute;
  if (!rewrite.kind)
    return eventRow({ class: "pause" }, time, null, `${rewrite.cause}: ${tokens(rewrite.tokens)} tokens`, "no loss");
  const cache = `The cache lasts ${duration(rewrite.lastsSeconds)}, and was unused for ${duration(rewrite.unusedSeconds)}.`;
  const what = [
    el("b", {}, rewrite.cause),
    el("small", {}, `${tokens(rewrite.tokens)} tokens were written again. ${cache}`),
  ];
  const amount = rewrite.lost === null ? money(null) : `${money(rewrite.lost)} lost`;
  return eventRow({ class: "loss", id: `at-${rewrite.at}`, tabindex: -1 }, time, rewrite.kind, what, amount);
}

function runRow(run) {
  const [{ at, lane }] = run;
  const who = lane === "main" ? "" : `${LANE_NAMES[lane]}: `;
  const until = localTime(largest(run, "endedAt")).minute;
  const title = `${who}${plural(sum(run, "requests"), "request")}${until === localTime(at).minute ? "" : `, until ${until}`}`;
  const list = el("ul", {});
  const ontoggle = () => list.replaceChildren(...run.map(requestRow)); // a long session has thousands, so not before
  const what = el("details", { ontoggle }, el("summary", {}, title), list);
  return eventRow({ class: "run" }, localTime(at).minute, lane, what, money(sum(run, "spent")));
}

function requestRow(stretch) {
  const size = `${tokens(stretch.contextTokens)} tokens`;
  const what = stretch.requests === 1 ? size : `${plural(stretch.requests, "request")}, up to ${size}`;
  return el(
    "li",
    {},
    el("time", {}, localTime(stretch.at).second),
    el("span", {}, what),
    el("span", {}, money(stretch.spent)),
  );
}
