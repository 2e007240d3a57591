// The chart of the loss over the whole period, and the frame that it shares with a session's chart.

const MOST_DAILY_BARS = 62;
const MOST_WEEKLY_BARS = 60;
const MOST_AXIS_LABELS = 8;

// The first round step of which four reach `most`.
function gridStep(most) {
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  return [1, 2, 5, 10].map((factor) => factor * magnitude).find((step) => 4 * step >= most);
}

// `barsFor(top)` gives the bars for a scale that ends at `top`. Each has an aria-label, which the readout shows
// while the bar has the pointer or the focus.
function chartFrame({ most, axisLabel, barsFor, labels, hint }) {
  const step = gridStep(most);
  const steps = Math.ceil(most / step);
  const lines = Array.from({ length: steps + 1 }, (_, place) => el("div", {}, el("span", {}, axisLabel(place * step))));
  const readout = el("p", { class: "readout", "aria-hidden": "true" }, hint);
  const show = (event) => (readout.textContent = event.target.closest("[aria-label]")?.ariaLabel ?? hint);
  const bars = el("div", { class: "columns", onpointerover: show, onfocusin: show }, barsFor(steps * step));
  moveByArrows(bars, bars.querySelector(".first-stop") ?? bars.firstChild);

  const every = Math.ceil(labels.length / MOST_AXIS_LABELS);
  const axis = labels.map((label, place) => {
    const style = `left: ${(100 * (place + 0.5)) / labels.length}%`;
    return place % every === 0 && el("span", { style }, label);
  });
  const plot = el("div", { class: "plot" }, el("div", { class: "grid", "aria-hidden": "true" }, lines), bars);
  return el("div", { class: "chart" }, plot, el("div", { class: "axis", "aria-hidden": "true" }, axis), readout);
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
  const amounts = bucket.requests ? `${money(bucket.lost)} lost of ${money(bucket.spent)} spent` : "no requests";
  const deleted = bucket.deleted ? `; ${money(bucket.deleted)} lost in deleted transcripts` : "";
  return `${dayRange(bucket.from, bucket.to)}: ${amounts}${deleted}`;
}

function bucketBar(bucket, top, choice, isWorst) {
  const isChosen = choice.from && choice.from <= bucket.to && bucket.from <= choice.to;
  const isExactChoice = choice.from === bucket.from && choice.to === bucket.to;
  const days = isExactChoice ? { from: null, to: null } : { from: bucket.from, to: bucket.to };
  const classes = [choice.from && (isChosen ? "chosen" : "unchosen"), (choice.from ? isChosen : isWorst) && "first-stop"];
  const attributes = { href: addressWith(days), class: classes.filter(Boolean).join(" "), "aria-label": describeBucket(bucket) };
  const parts = [...partsByKind(bucket.losses), { kind: "deleted", lost: bucket.deleted }];
  return el("a", attributes, segments(parts, top, "height"));
}

// It always spans the whole period, and marks the chosen days.
function lossChart(choice) {
  const unit = unitOfTime();
  const slice = sliceFor({ project: choice.project, cause: choice.cause });
  const buckets = bucketsOf(slice, choice.project || choice.cause ? [] : packed.deleted, unit);
  const most = largest(buckets, "height");
  const title = `When: loss by ${unit}`;
  if (!most) return null;

  const worst = buckets.find((bucket) => bucket.height === most);
  const keys = partsByKind(slice.losses).filter((part) => part.lost > 0).map(({ kind }) => [kind, kindNames[kind]]);
  if (largest(buckets, "deleted")) keys.push(["deleted", "Deleted transcripts: from the daily log, not in the total"]);
  const chart = chartFrame({
    most: Math.max(most, 0.04),
    axisLabel: (usd) => money(usd).replace(/\.00$/, ""),
    barsFor: (top) => buckets.map((bucket) => bucketBar(bucket, top, choice, bucket === worst)),
    labels: buckets.map(({ from }) => (unit === "month" ? `${monthName(from)} ${from.slice(0, 4)}` : shortDay(from))),
    hint: `The tallest bar is ${describeBucket(worst)}.`,
  });
  return card("when", title, `Choose a ${unit} to see its sessions.`, legend(keys), chart);
}
