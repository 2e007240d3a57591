// Unpacks the rows that tray_app/audit/page_data.py wrote, and adds them up.

const packed = JSON.parse(document.getElementById("data").textContent);
const [firstDay, lastDay] = packed.period;
const kindNames = packed.kinds;
const UNITS_IN_A_DOLLAR = 1_000_000;
const STRETCH_UNITS_IN_A_DOLLAR = 10_000;

function inDollars(units, unitsInADollar = UNITS_IN_A_DOLLAR) {
  return units === null ? null : units / unitsInADollar;
}

const sessions = packed.sessions.map(([id, branch], place) => ({ id, branch, place, beganAt: packed.starts[place] }));

// One for each session and day.
const usage = packed.usage.map(([session, project, day, requests, spent]) => ({
  session: sessions[session],
  project: packed.projects[project],
  day: packed.days[day],
  requests,
  spent: inDollars(spent),
}));

for (const { session, project, day } of usage) {
  session.project = project;
  if (!session.day || day < session.day) session.day = day;
}

const rewrites = packed.rewrites.map(([session, project, day, cause, subagent, at, unused, lasts, tokens, lost]) => ({
  session: sessions[session],
  project: packed.projects[project],
  day: packed.days[day],
  cause: packed.causes[cause][0],
  kind: packed.causes[cause][1], // null for a compaction, which is no loss
  lane: subagent ? "subagent" : "main",
  at,
  unusedSeconds: unused,
  lastsSeconds: lasts,
  tokens,
  lost: inDollars(lost),
}));
const losses = rewrites.filter((rewrite) => rewrite.kind);

// Timelines are most of the file, so they are not read until one is opened.
let packedTimelines;

// A session's requests in order of time. A stretch is one request, or several that were folded to save room.
function stretchesOf(session) {
  packedTimelines ??= JSON.parse(document.getElementById("timelines").textContent);
  let at = 0;
  return packedTimelines[session.place].map(([lane, sincePrevious, seconds, requests, spent, context, pause, wait]) => {
    at += sincePrevious;
    return {
      lane: ["main", "subagent", "background"][lane],
      at,
      endedAt: at + seconds,
      requests,
      spent: inDollars(spent, STRETCH_UNITS_IN_A_DOLLAR),
      contextTokens: context * 1000,
      pauseSeconds: pause,
      waitingOn: packed.waits[wait],
    };
  });
}

// By the clock of the machine that made the report.
function localTime(at) {
  const [, offset] = packed.clockOffsets.findLast(([since]) => since <= at) ?? packed.clockOffsets[0];
  const iso = new Date((at + offset) * 1000).toISOString();
  return { day: iso.slice(0, 10), minute: iso.slice(11, 16), second: iso.slice(11, 19) };
}

// Of the amounts that are known. If those come to nothing beside one that is not, the sum is unknown and not 0.
function sum(rows, field) {
  const total = rows.reduce((soFar, row) => soFar + (row[field] ?? 0), 0);
  return total === 0 && rows.some((row) => row[field] === null) ? null : total;
}

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

// A slice is some usage with its losses. Every figure on the page is the totals of one.
function totalsOf(slice) {
  return {
    losses: slice.losses,
    lost: sum(slice.losses, "lost"),
    rewrites: slice.losses.length,
    spent: sum(slice.usage, "spent"),
    requests: sum(slice.usage, "requests"),
  };
}

function totalsBy(slice, keyOf) {
  const lossesByKey = groupBy(slice.losses, keyOf);
  return [...groupBy(slice.usage, keyOf)].map(([key, rows]) => ({
    key,
    ...totalsOf({ usage: rows, losses: lossesByKey.get(key) ?? [] }),
  }));
}

// The part of the report that a choice of project, days and cause leaves. A cause narrows only the losses.
function sliceFor({ project, from, to, cause }) {
  const isChosen = (row) => (!project || row.project === project) && (!from || (from <= row.day && row.day <= to));
  return {
    usage: usage.filter(isChosen),
    losses: losses.filter((loss) => isChosen(loss) && (!cause || loss.cause === cause)),
  };
}

// Each kind with its share of some losses, always in the same order.
function partsByKind(someLosses) {
  const byKind = groupBy(someLosses, (loss) => loss.kind);
  return Object.keys(kindNames).map((kind) => ({ kind, lost: sum(byKind.get(kind) ?? [], "lost") }));
}

function largest(rows, field) {
  return rows.reduce((most, row) => Math.max(most, row[field] ?? 0), 0);
}
