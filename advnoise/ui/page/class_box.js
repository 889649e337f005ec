// A combobox whose matches come from the server. The text left in it is the choice.

advnoise.classBox = (element, server, name, optional) => {
  const input = element.querySelector("input");
  const list = element.querySelector("ul");
  let typing = false; // the text is the visitor's, and not yet chosen
  let searching = null;
  let matches = [];
  let active = -1;

  function activate(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    const row = list.children[(active = index)];
    row?.setAttribute("aria-selected", "true");
    row?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", row?.id ?? "");
  }

  function draw(found) {
    matches = found;
    const rows = found.map(([text, description], index) => {
      const row = document.createElement("li");
      Object.assign(row, { id: `${list.id}-${index}`, role: "option", textContent: description });
      row.onclick = () => choose(text);
      return row;
    });
    list.replaceChildren(...rows);
    list.hidden = !rows.length;
    list.classList.remove("undecided");
    input.setAttribute("aria-expanded", !list.hidden);
    activate(typing ? found.findIndex(([, , meant]) => meant) : -1);
  }

  function search() {
    const query = [advnoise.shown("model"), typing ? input.value : ""];
    const mine = (searching = server.search(query).catch(() => []));
    mine.then((found) => searching === mine && draw(found ?? []));
  }

  function close() {
    [typing, searching] = [false, null];
    draw([]);
    input.value = advnoise.shown(name) ?? "";
  }

  function choose(text) {
    if (text || optional) advnoise.choose(name, text);
    close();
  }

  async function chooseActive() {
    const mine = searching;
    await mine; // the list may still be that of an earlier letter
    if (searching !== mine) return;
    const text = input.value.trim();
    if (active < 0 && typing && text && matches.length) list.classList.add("undecided");
    else choose(matches[active]?.[0] ?? text);
  }

  input.onfocus = () => input.select();
  input.onclick = () => {
    if (typing) return;
    input.select();
    search();
  };
  input.oninput = () => {
    typing = true;
    search();
  };
  input.onblur = () => (typing ? choose(input.value.trim()) : close());
  input.onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (move && list.hidden) search();
    else if (move) activate(Math.min(Math.max(active + move, 0), matches.length - 1));
    else if (event.key === "Enter") chooseActive();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  };
  list.onmousedown = (event) => event.preventDefault(); // the box keeps the focus

  advnoise.subscribe(name, ({ value = "", visible = true }) => {
    input.toggleAttribute("data-shown", visible);
    if (typing || input.value === value) return;
    input.value = value;
    if (document.activeElement === input) input.select();
  });
};
