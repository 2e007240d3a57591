// The figures that exist only for the whole report: models, pauses, and turns that no person started.

function backgroundCards() {
  return [modelsCard(), pausesCard(), sendersCard()];
}

function modelsCard() {
  const rows = packed.models.map((row) => ({ ...row, spent: row.cost_usd, lost: row.lost_total_usd }));
  const context = (row) => row.average_context_tokens;
  const columns = [
    textColumn("Model", (row) => row.model),
    requestsColumn,
    { title: "Average context", value: context, cell: (row) => tokens(context(row)), isExtra: true },
    amountColumn("Cache read", "cache_read_tokens", tokens, EXTRA),
    amountColumn("Cache written", "cache_write_tokens", tokens, EXTRA),
    amountColumn("Output", "output_tokens", tokens, EXTRA),
    spentColumn,
    lostColumn,
  ];
  return card("models", "Models", null, table("Models", columns, rows));
}

function pausesCard() {
  if (!packed.pauses.length) return null;
  const charts = [...groupBy(packed.pauses, (bar) => bar.ttl_seconds)].map(([lasts, bars]) => pauseChart(lasts, bars));
  const note = "How often the main thread came back after a pause of a minute or more, and what it found.";
  const keys = legend([
    ["main", "Read the cache"],
    ["expiry", "Rewrote it"],
  ]);
  return card("pauses", "Pauses", note, keys, el("div", { class: "pair" }, charts));
}

function pauseChart(lastsSeconds, bars) {
  const most = Math.max(...bars.map((bar) => bar.hits + bar.misses));
  const rows = bars.map((bar, place) => {
    const length = bar.up_to_seconds
      ? `up to ${duration(bar.up_to_seconds)}`
      : `over ${duration(bars[place - 1].up_to_seconds)}`;
    const parts = [
      { kind: "main", lost: bar.hits },
      { kind: "expiry", lost: bar.misses },
    ];
    const counts = `${number(bar.misses)} of ${number(bar.hits + bar.misses)} rewrote`;
    return el(
      "li",
      {},
      el("span", {}, length),
      el("span", { class: "bar" }, segments(parts, most, "width")),
      el("span", {}, counts),
    );
  });
  return el("div", {}, el("h3", {}, `With a ${duration(lastsSeconds)} cache`), el("ul", { class: "pause-bars" }, rows));
}

function sendersCard() {
  if (!packed.senders.length) return null;
  const rows = packed.senders.map((row) => ({ ...row, spent: row.cost_usd }));
  const columns = [
    textColumn("Started by", (row) => row.sender),
    amountColumn("Turns", "wakes", number),
    amountColumn("Found no cache", "cold", number),
    requestsColumn,
    spentColumn,
  ];
  const note = "Schedules, other sessions and notices start turns too. What those lost is part of the total.";
  return card("senders", "Turns that no person started", note, table("Senders", columns, rows, spentColumn));
}
