// Shows the design that the address names. Every figure arrives in words; nothing is worked out here.
{
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("designs").textContent);
  const known = (name) => (name !== null && Object.hasOwn(data.designs, name) ? name : null);
  const label = (name) => (name === "given" ? "Given" : `Design ${name}`);
  let chosen = data.start;
  let pinned = null;

  function fill(table, align, header, rows) {
    const line = (tag, texts) => {
      const row = document.createElement("tr");
      texts.forEach((text, column) => {
        const cell = row.appendChild(document.createElement(tag));
        cell.textContent = text;
        cell.className = align[column];
      });
      return row;
    };
    table.tHead.replaceChildren(line("th", header));
    table.tBodies[0].replaceChildren(...rows.map((texts) => line("td", texts)));
    return [...table.tBodies[0].rows];
  }

  function compare() {
    const name = [pinned, known("given")].find((each) => each && each !== chosen);
    const design = data.designs[chosen];
    const base = data.designs[name];
    const sides = base ? [design, base] : [design];
    const titles = base ? [label(chosen), label(name)] : [label(chosen)];
    const changes = design.changes[name];
    const figures = data.figures.map((figure, i) => [figure, ...sides.map((side) => side.figures[i])]);
    changes?.forEach((change, i) => figures[i].push(change));
    fill(byId("figures"), "lrrr", ["Figure", ...titles, ...(changes ? ["Change"] : [])], figures);
    const parts = data.slots.map((slot, i) => [slot, ...sides.map((side) => side.parts[i])]);
    fill(byId("parts"), "lll", ["Slot", ...titles], parts).forEach((row, i) => {
      row.classList.toggle("differs", Boolean(base) && design.parts[i] !== base.parts[i]);
    });
    byId("chosen").classList.toggle("alone", !base);
  }

  function show() {
    const template = byId(`design-${chosen}`);
    const [picture, toml] = template.content.children;
    byId("chosen").hidden = false;
    byId("chosen").querySelector("h3").textContent = template.dataset.title;
    byId("shown").replaceChildren(picture.cloneNode(true));
    byId("toml").textContent = toml.textContent;
    byId("download").href = `data:application/toml;charset=utf-8,${encodeURIComponent(toml.textContent)}`;
    byId("download").download = `design-${chosen}.toml`;
    byId("pin").textContent = pinned === chosen ? "Unpin" : "Pin to compare";
    for (const element of document.querySelectorAll("[data-design]")) {
      element.classList.toggle("pinned", element.dataset.design === pinned);
    }
    markChosen(chosen);
    dispatchEvent(new Event("designchosen"));
    compare();
  }

  function readAddress() {
    const stated = new URLSearchParams(location.hash.slice(1));
    if (stated.has("design") || !location.hash) {
      chosen = known(stated.get("design")) ?? data.start;
      pinned = known(stated.get("pin"));
    }
    show();
    return stated.has("design");
  }

  function choose(design, pin = pinned) {
    [chosen, pinned] = [design, pin];
    history.replaceState(null, "", `#design=${chosen}${pinned ? `&pin=${pinned}` : ""}`);
    show();
  }

  onChoice((name) => choose(name));
  byId("copy").addEventListener("click", () => navigator.clipboard.writeText(byId("toml").textContent));
  byId("pin").addEventListener("click", () => choose(chosen, pinned === chosen ? null : chosen));
  addEventListener("hashchange", () => readAddress() && byId("front").scrollIntoView());
  // A link to a section scrolls, and leaves the choice in the address.
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      if (!location.hash.includes("design=")) return;
      event.preventDefault();
      document.querySelector(link.hash).scrollIntoView();
    });
  }
  for (const link of document.querySelectorAll('a[href^="#design="]')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      choose(new URLSearchParams(link.hash.slice(1)).get("design"));
      byId("front").scrollIntoView();
    });
  }
  if (readAddress()) addEventListener("load", () => byId("front").scrollIntoView());
}
