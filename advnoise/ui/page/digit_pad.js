// Picks a digit, or takes one that is drawn with a mouse, a pen or a finger.

// No attack starts until the tab is opened, even though a reload sets its controls.
// The tab may be opened before Gradio has drawn the pad.
advnoise.defence = {
  attack() {
    if (this.opened && navigator.onLine) this.trigger?.("submit");
  },
  open() {
    this.opened = true;
    this.attack();
  },
  choose(name, value) {
    advnoise.choose(name, value, { asks: false });
    this.attack();
  },
};
addEventListener("online", () => advnoise.defence.attack());

advnoise.digitPad = (element, trigger, mostPoints) => {
  const canvas = element.querySelector("canvas");
  const pen = canvas.getContext("2d");
  const picks = [...element.querySelectorAll("[data-digit]")];
  let digit = []; // the number of an example, or strokes
  let pointer = null; // the one that is drawing
  Object.assign(advnoise.defence, { trigger }).attack();

  function show(next) {
    digit = next;
    picks.forEach((pick, number) => pick.setAttribute("aria-pressed", number === digit));
    const strokes = Array.isArray(digit) ? digit : [];
    canvas.classList.toggle("blank", !strokes.length);
    pen.clearRect(0, 0, canvas.width, canvas.height);
    Object.assign(pen, { strokeStyle: "white", lineWidth: 16, lineCap: "round", lineJoin: "round" });
    pen.beginPath();
    for (const stroke of strokes) {
      pen.moveTo(...stroke[0]);
      stroke.forEach((point) => pen.lineTo(...point));
    }
    pen.stroke();
  }

  let recorded;
  advnoise.subscribe("digit", ({ value }) => {
    if (value !== recorded) show(JSON.parse((recorded = value)));
  });
  function record() {
    advnoise.choose("digit_label", "", { asks: false }); // a new drawing has no label yet
    advnoise.defence.choose("digit", (recorded = JSON.stringify(digit)));
  }

  const place = (event) =>
    [event.offsetX, event.offsetY].map((offset) => {
      const share = Math.min(Math.max(offset / canvas.clientWidth, 0), 1);
      return Math.round(share * canvas.width);
    });
  const hasRoom = () => !Array.isArray(digit) || digit.flat().length < mostPoints;

  canvas.onpointerdown = (event) => {
    if (pointer !== null || event.button || !hasRoom()) return;
    canvas.setPointerCapture((pointer = event.pointerId));
    show([...(Array.isArray(digit) ? digit : []), [place(event)]]);
  };
  canvas.onmousedown = (event) => event.preventDefault(); // or selected text would be dragged
  canvas.onpointermove = (event) => {
    if (event.pointerId !== pointer || !hasRoom()) return;
    const [stroke, [x, y]] = [digit.at(-1), place(event)];
    if (Math.hypot(x - stroke.at(-1)[0], y - stroke.at(-1)[1]) >= 4) stroke.push([x, y]);
    show(digit);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (event.pointerId !== pointer) return;
    pointer = null;
    record();
  };
  [...picks, element.querySelector(".clear")].forEach((button, number) => {
    button.onclick = () => {
      pointer = null;
      show(number < picks.length ? number : []);
      record();
    };
  });
};
