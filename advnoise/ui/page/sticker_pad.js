// The photo on which the visitor places a sticker. It moves at once; the verdict follows.

// Gradio draws a tab when it is first opened, so a sticker can be there before its pad is.
advnoise.sticker = {
  judge() {
    if (this.made) this.trigger?.("submit");
  },
  // Returns what the pad and the verdict show until the new ones come.
  changed(html) {
    this.made = html.includes('"sticker-row made"');
    this.judge();
    return ["", ""];
  },
  download(html) {
    Object.assign(document.createElement("div"), { innerHTML: html }).querySelector("a")?.click();
  },
};

advnoise.stickerPad = (element, trigger) => {
  const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const KEY_STEP = 0.04;
  let judged;

  const show = (place) => {
    const [x, y] = place.split(" ");
    element.style.setProperty("--x", x);
    element.style.setProperty("--y", y);
  };

  const move = (...shares) => {
    const place = shares.map((share) => +Math.min(Math.max(share, 0), 1).toFixed(3)).join(" ");
    show(place);
    advnoise.choose("sticker_place", place, { asks: false });
  };

  Object.assign(advnoise.sticker, { trigger });
  advnoise.sticker.changed(document.getElementById("sticker").innerHTML);

  advnoise.subscribe("sticker_place", (shown) => {
    show(shown.value);
    element.style.setProperty("--size", shown.size);
    const before = judged;
    judged = JSON.stringify(shown);
    if (judged !== before && before) advnoise.sticker.judge();
  });

  element.addEventListener("click", (event) => {
    const box = event.target.closest(".frame")?.getBoundingClientRect();
    if (box) move((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  });

  element.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    const now = advnoise.shown("sticker_place").split(" ");
    move(...now.map((share, axis) => +share + KEY_STEP * KEYS[event.key][axis]));
  });
};
