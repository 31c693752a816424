// The front's chart and list, in the report and on the live page: choosing a design, and sorting.

function markChosen(name) {
  for (const element of document.querySelectorAll("[data-design]")) {
    element.classList.toggle("chosen", element.dataset.design === name);
  }
  const input = document.querySelector(`.choices input[value="${name}"]`);
  const list = document.querySelector(".choices");
  const offset = input.getBoundingClientRect().top - list.getBoundingClientRect().top;
  if (offset < 30 || offset > list.clientHeight - 30) list.scrollTop += offset - list.clientHeight / 2;
  input.checked = true;
}

function onChoice(choose) {
  // The nearest point, so that a finger need not hit it.
  function pointAt(event) {
    let [nearest, least] = [null, 28];
    for (const ring of event.target.closest("svg")?.querySelectorAll("[data-design] circle") ?? []) {
      const box = ring.getBoundingClientRect();
      const distance = Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
      if (distance < least) [nearest, least] = [ring.parentNode, distance];
    }
    return nearest;
  }

  function sortBy(head) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const each of head.parentNode.cells) each.removeAttribute("aria-sort");
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = head.closest("table").tBodies[0];
    const order = (row) => [Number(row.cells[head.cellIndex].dataset.order)].find(Number.isFinite) ?? Number.MAX_VALUE;
    body.append(...[...body.rows].sort((a, b) => sign * (order(a) - order(b))));
  }

  document.addEventListener("click", (event) => {
    if (event.target.closest(".choices th")) return sortBy(event.target.closest("th"));
    if (!event.target.closest(".explorer") || event.target.closest("label")) return; // a label fires "change"
    const name = (event.target.closest("tr[data-design]") ?? pointAt(event))?.dataset.design;
    if (!name) return;
    document.querySelector(`.choices input[value="${name}"]`).focus({ preventScroll: true }); // for the arrow keys
    choose(name);
  });
  document.addEventListener("change", ({ target }) => target.matches(".choices input") && choose(target.value));
}
