// Shows the view that the address asks for.

const view = document.getElementById("view");
const scrollPositions = new Map(); // by address, to come back from a session to the same place

function show() {
  const choice = currentChoice();
  const session = sessions.find(({ id }) => id === choice.session);
  view.replaceChildren(el("div", { class: "stack" }, session ? sessionView(session) : overview(choice)));
  const rewrite = document.getElementById(`at-${choice.at}`);
  rewrite?.focus({ preventScroll: true });
  rewrite?.scrollIntoView({ block: "center" });
  return Boolean(rewrite);
}

function showAfterLink(event) {
  const oldAddress = new URL(event.oldURL).hash;
  scrollPositions.set(oldAddress, scrollY);
  const wasInChart = Boolean(document.activeElement.closest("#when"));
  if (show()) return;

  // The element that had the focus has gone, so it goes to the one that stands for it.
  const bar = wasInChart && view.querySelector("#when .first-stop");
  const linkBack = [...view.querySelectorAll("td a")].find((anchor) => anchor.hash === oldAddress);
  (bar || linkBack || view).focus({ preventScroll: true });
  scrollTo(0, scrollPositions.get(bar ? oldAddress : location.hash) ?? 0);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", showAfterLink);
show();
