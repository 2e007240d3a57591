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
  scrollPositions.set(new URL(event.oldURL).hash, scrollY);
  const wasInChart = Boolean(document.activeElement.closest("#when"));
  if (show()) return;
  const target = (wasInChart && view.querySelector("#when .first-stop")) || view;
  target.focus({ preventScroll: true });
  scrollTo(0, scrollPositions.get(location.hash) ?? 0);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", showAfterLink);
show();
