// The chart of the loss over the whole period, and the frame that it shares with a session's chart.

const MOST_DAILY_BARS = 42;
const MOST_WEEKLY_BARS = 60;
const MOST_AXIS_LABELS = 8;

// The first round step of which four reach `most`.
function gridStep(most) {
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  return [1, 2, 5, 10].map((factor) => factor * magnitude).find((step) => 4 * step >= most);
}

// `barsFor(top)` gives the bars for a scale that ends at `top`. Each has an aria-label, which the readout shows
// while the bar has the pointer or the focus.
function chartFrame({ most, axisLabel, barsFor, axis, hint }) {
  const step = gridStep(most);
  const steps = Math.ceil(most / step);
  const lines = Array.from({ length: steps + 1 }, (_, place) => el("div", {}, el("span", {}, axisLabel(place * step))));
  const readout = el("p", { class: "readout", "aria-hidden": "true" }, hint);
  const show = (event) => (readout.textContent = event.target.closest("[aria-label]")?.ariaLabel ?? hint);
  const bars = el("div", { class: "columns", onpointerover: show, onfocusin: show }, barsFor(steps * step));
  moveByArrows(bars, bars.querySelector(".first-stop") ?? bars.firstChild);

  const plot = el("div", { class: "plot" }, el("div", { class: "grid", "aria-hidden": "true" }, lines), bars);
  return el("div", { class: "chart" }, plot, axis, readout);
}

// Takes a label for every bar, and shows as many as there is room for.
function labelAxis(labels) {
  const every = Math.ceil(labels.length / MOST_AXIS_LABELS);
  const shown = labels.map((label, place) => {
    const style = `left: ${(100 * (place + 0.5)) / labels.length}%`;
    return place % every === 0 && el("span", { style }, label);
  });
  return el("div", { class: "axis", "aria-hidden": "true" }, shown);
}

// Goes below daily bars, so that weeks can be compared.
function weekAxis(weeks) {
  const cells = weeks.map((week) => {
    const { from, to } = week;
    const style = `flex: ${daysBetween(from, to) + 1}`;
    const attributes = { href: addressWith({ from, to }), style, "aria-label": describeBucket(week) };
    return el("a", attributes, el("span", {}, shortDay(from), el("b", {}, shortMoney(week.lost))));
  });
  return el("div", { class: "weeks" }, cells);
}

function unitOfTime() {
  const days = daysBetween(firstDay, lastDay) + 1;
  if (days <= MOST_DAILY_BARS) return "day";
  return days <= 7 * MOST_WEEKLY_BARS ? "week" : "month";
}

// The first day of the day, week or month that a day is in. None begins before the period does.
function startOfUnit(day, unit) {
  const sinceMonday = (new Date(day).getUTCDay() + 6) % 7;
  const start = { day, week: addDays(day, -sinceMonday), month: `${day.slice(0, 7)}-01` }[unit];
  return start < firstDay ? firstDay : start;
}

// One for each day, week or month of the period, quiet ones included.
function bucketsOf(slice, deletedDays, unit) {
  const starts = new Map();
  for (let day = firstDay; day <= lastDay; day = addDays(day, 1)) starts.set(day, startOfUnit(day, unit));
  const startOf = (row) => starts.get(row.day);
  const usageByStart = groupBy(slice.usage, startOf);
  const lossesByStart = groupBy(slice.losses, startOf);
  const deletedByStart = groupBy(deletedDays, startOf);

  return [...groupBy(starts.keys(), (day) => starts.get(day))].map(([from, days]) => {
    const totals = totalsOf({ usage: usageByStart.get(from) ?? [], losses: lossesByStart.get(from) ?? [] });
    const deleted = sum(deletedByStart.get(from) ?? [], "lost_total_usd");
    return { from, to: days.at(-1), ...totals, deleted, height: totals.lost + deleted };
  });
}

function describeBucket(bucket) {
  const facts = [];
  if (bucket.requests) facts.push(`${money(bucket.lost)} lost of ${money(bucket.spent)} spent`);
  if (bucket.deleted) facts.push(`${money(bucket.deleted)} lost in deleted transcripts`);
  return `${dayRange(bucket.from, bucket.to)}: ${facts.join(", and ") || "no requests"}`;
}

function bucketBar(bucket, top, choice, isWorst) {
  const isChosen = choice.from && choice.from <= bucket.to && bucket.from <= choice.to;
  const isExactChoice = choice.from === bucket.from && choice.to === bucket.to;
  const days = isExactChoice ? { from: null, to: null } : { from: bucket.from, to: bucket.to };
  const isFirstStop = choice.from ? isChosen : isWorst;
  const classes = classNames({ chosen: isChosen, unchosen: choice.from && !isChosen, "first-stop": isFirstStop });
  const attributes = { href: addressWith(days), class: classes, "aria-label": describeBucket(bucket) };
  const value = bucket.lost > 0 && !bucket.deleted && el("small", {}, shortMoney(bucket.lost));
  const parts = [...partsByKind(bucket.losses), { kind: "deleted", lost: bucket.deleted }];
  return el("a", attributes, segments(parts, top, "height"), value);
}

// It always spans the whole period, and marks the chosen days.
function lossChart(choice) {
  const unit = unitOfTime();
  const slice = sliceFor({ project: choice.project, cause: choice.cause });
  const deletedDays = choice.project || choice.cause ? [] : packed.deleted; // the log knows neither
  const buckets = bucketsOf(slice, deletedDays, unit);
  const most = largest(buckets, "height");
  if (!most) return null;

  const worst = buckets.find((bucket) => bucket.height === most);
  const keys = partsByKind(slice.losses)
    .filter((part) => part.lost > 0)
    .map(({ kind }) => [kind, kindNames[kind]]);
  if (largest(buckets, "deleted")) keys.push(["deleted", "Deleted transcripts: from the daily log, not in the total"]);
  const showsWeeks = unit === "day" && buckets.length > MOST_AXIS_LABELS;
  const label = ({ from }) => (unit === "month" ? monthAndYear(from) : shortDay(from));
  const note = `Choose a ${unit} to see its sessions.${showsWeeks ? " Below the bars is the loss of each week." : ""}`;
  const chart = chartFrame({
    most: Math.max(most, 0.04),
    axisLabel: (usd) => money(usd).replace(/\.00$/, ""),
    barsFor: (top) => buckets.map((bucket) => bucketBar(bucket, top, choice, bucket === worst)),
    axis: showsWeeks ? weekAxis(bucketsOf(slice, deletedDays, "week")) : labelAxis(buckets.map(label)),
    hint: `The tallest bar is ${describeBucket(worst)}.`,
  });
  return card("when", `When: loss by ${unit}`, note, legend(keys), chart);
}
