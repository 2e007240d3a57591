// Numbers, days and lengths of time as words. A day is an ISO date, and an unknown price is null.

const DAY_MS = 86_400_000;
const wholeNumbers = new Intl.NumberFormat("en-US");
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const shortNumbers = new Intl.NumberFormat("en-US", { notation: "compact" });
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

function number(count) {
  return wholeNumbers.format(count);
}

function plural(count, noun) {
  return count === 1 ? `1 ${noun}` : `${number(count)} ${noun}s`;
}

function money(usd) {
  if (usd === null) return "price unknown";
  return usd > 0 && usd < 0.005 ? "<$0.01" : dollars.format(usd);
}

function shortMoney(usd) {
  if (usd === null) return "?";
  return usd >= 100 ? `$${number(Math.round(usd))}` : money(usd);
}

function tokens(count) {
  return shortNumbers.format(count ?? 0).replace("K", "k");
}

function shareOf(part, whole) {
  return part === null || !whole ? null : part / whole;
}

function percent(share) {
  return share === null ? "–" : `${(100 * share).toFixed(1)}%`;
}

// In its two largest units, so that a pause just past a cache's life does not read the same as that life.
function duration(seconds) {
  const units = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [Math.floor(seconds) % 60, "s"],
  ];
  const used = units.slice(0, seconds < 86_400 ? 4 : 2).filter(([count]) => count > 0);
  return (
    used
      .slice(0, 2)
      .map((unit) => unit.join(" "))
      .join(" ") || "0 s"
  );
}

function addDays(day, count) {
  return new Date(Date.parse(day) + count * DAY_MS).toISOString().slice(0, 10);
}

function daysBetween(first, last) {
  return (Date.parse(last) - Date.parse(first)) / DAY_MS;
}

function monthName(day) {
  return MONTHS[new Date(day).getUTCMonth()];
}

function monthAndYear(day) {
  return `${monthName(day)} ${day.slice(0, 4)}`;
}

function shortDay(day) {
  return `${new Date(day).getUTCDate()} ${monthName(day)}`;
}

function dayWithYear(day) {
  return `${shortDay(day)} ${day.slice(0, 4)}`;
}

function longDay(day) {
  return `${WEEKDAYS[new Date(day).getUTCDay()]} ${dayWithYear(day)}`;
}

function dayRange(first, last) {
  return first === last ? longDay(first) : `${shortDay(first)} to ${dayWithYear(last)}`;
}
