// Builds elements, and the links between views. Text only ever becomes a text node, so no name can be markup.

function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

// The names whose conditions hold.
function classNames(conditions) {
  return Object.keys(conditions)
    .filter((name) => conditions[name])
    .join(" ");
}

function fromTemplate(id) {
  return document.getElementById(id).content.cloneNode(true);
}

function card(id, title, note, ...children) {
  return el("section", { class: "card", id }, el("h2", {}, title), note && el("p", { class: "soft" }, note), children);
}

function tile(label, value, note) {
  return el(
    "div",
    { class: "tile" },
    el("h2", {}, label),
    el("p", { class: "figure" }, value),
    el("p", { class: "soft" }, note),
  );
}

function swatch(kind) {
  return el("i", { class: `swatch ink ${kind}` });
}

function legend(entries) {
  return el(
    "ul",
    { class: "legend" },
    entries.map(([kind, name]) => el("li", {}, swatch(kind), name)),
  );
}

// The coloured parts of a bar, as shares of `most` along its "width" or "height".
function segments(parts, most, side) {
  const shown = parts.filter((part) => part.lost > 0);
  return shown.map((part) => el("i", { class: `ink ${part.kind}`, style: `${side}: ${(100 * part.lost) / most}%` }));
}

function lossBar(someLosses, most) {
  return el("span", { class: "bar" }, segments(partsByKind(someLosses), most, "width"));
}

// What the reader has chosen is kept in the address, so that Back and Reload work.
function currentChoice() {
  const choice = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && Date.parse(text);
  return isDay(choice.from) && isDay(choice.to) ? choice : { ...choice, from: undefined, to: undefined };
}

function addressWith(changes) {
  const entries = Object.entries({ ...currentChoice(), ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
}

function link(changes, ...children) {
  return el("a", { href: addressWith(changes) }, children);
}

function sessionPlace(session) {
  return session.branch ? `${session.project} · ${session.branch}` : session.project;
}

function sessionName(session) {
  return `${sessionPlace(session)} · ${dayWithYear(session.day)}`;
}

// Lets the arrow keys move along a chart's bars, which together take one Tab stop.
function moveByArrows(container, firstStop) {
  const bars = [...container.children];
  for (const bar of bars) bar.tabIndex = bar === firstStop ? 0 : -1;
  container.addEventListener("keydown", (event) => {
    const place = bars.indexOf(event.target);
    const next = bars[{ ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: bars.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  });
}
