// The one record of what the visitor has asked for: asked.py has its fields, and what follows.
// Controls write to it, and it goes to the server whole. Only a reply to its newest state is shown.

const advnoise = (window.advnoise = {});
{
  const KEY = "advnoise-asked";
  let asked; // the record
  let shown; // each control's properties, as they are on screen
  let components; // the names of those that Gradio draws
  const scripted = {}; // how to draw the others
  const sent = {}; // each panel's HTML, for those in a tab that has not been opened
  let connect, trigger;
  const connected = new Promise((resolve) => (connect = resolve));

  const remembered = () => {
    try {
      return JSON.parse(sessionStorage.getItem(KEY));
    } catch {
      return null; // a browser may forbid storage, above all inside a frame
    }
  };

  const remember = () => {
    try {
      sessionStorage.setItem(KEY, JSON.stringify(asked));
    } catch {}
  };

  // A request that fails would make Gradio reload the page, so none is made while offline.
  const unsent = new Set();
  const send = (...events) => {
    events.forEach((event) => unsent.add(event));
    document.body.classList.toggle("offline", !navigator.onLine);
    if (!navigator.onLine) return;
    unsent.forEach((event) => trigger(event));
    unsent.clear();
  };
  for (const event of ["online", "offline"]) addEventListener(event, () => send());

  const act = (changes) => {
    Object.assign(asked, changes).clock += 1;
    remember();
    send("input");
  };

  const ask = (reason, changes) => {
    act({ question: asked.clock + 1, ...changes, reason, asked_at: asked.clock + 1 });
    send("submit");
  };

  const drawScripted = () => Object.keys(scripted).forEach((name) => scripted[name](shown[name]));

  // An update for each component, with only the properties that have changed.
  const updatesSince = (before) =>
    components.map((name) => {
      const differs = ([key, now]) => JSON.stringify(now) !== JSON.stringify(before[name][key]);
      const changed = Object.entries(shown[name]).filter(differs);
      return { __type__: "update", ...Object.fromEntries(changed) };
    });

  // The next load says so if the server cannot bring this work back.
  addEventListener("pagehide", () => {
    if (asked?.page !== asked?.earlier_page || !shown) return;
    const html = (id) => document.getElementById(id)?.innerHTML ?? sent[id] ?? "";
    const parts = ["verdict", ...Object.keys(shown.subjects)];
    asked.showed = parts.filter((id) => html(id).includes('<div class="work">'));
    if (document.querySelector("#verdict .running")) asked.showed.push("run");
    remember();
  });

  Object.assign(advnoise, {
    connect,
    packed: () => JSON.stringify(asked),
    shown: (name) => shown[name].value,

    async start(defaults, properties, names) {
      trigger = await connected;
      [asked, shown, components] = [{ ...defaults, ...remembered() }, properties, names];
      if (!asked.photo.source) {
        asked.photo.problem ||= `The upload of "${asked.photo.name}" was cut short. Add it again.`;
      }
      drawScripted();
      const page = crypto.getRandomValues(new Uint32Array(4)).join("-");
      ask("load", { shortcut: null, question: asked.question, page, showing: {}, comparing: false });
    },

    follow(name, draw) {
      scripted[name] = draw;
      if (shown) draw(shown[name]);
    },

    // A control also reports the values that `show` gives it, which are nobody's choice.
    choose(name, value, { perMethod = false, asks = true } = {}) {
      value ??= ""; // an emptied number
      if (!shown) return;
      const overrules = name === "target" && asked.shortcut;
      if (JSON.stringify(value) === JSON.stringify(shown[name].value) && !overrules) return;
      shown[name].value = value;
      asked.choices[perMethod ? `${shown.method.value}/${name}` : name] = value;
      if (overrules) asked.shortcut = null;
      asks ? ask("change") : act();
    },

    // A choice made elsewhere than in its control, which then follows.
    set: (name, value) => ask("change", { choices: { ...asked.choices, [name]: value } }),

    show(reply) {
      const [clock, properties] = JSON.parse(reply);
      const before = shown;
      if (clock === asked.clock) {
        shown = properties;
        Object.assign(asked, { showing: shown.subjects, earlier_page: asked.page, showed: [] });
        for (const name in shown.subjects) sent[name] = shown[name].value ?? sent[name];
        for (const name of Object.keys(scripted)) {
          if (name in asked.choices) asked.choices[name] = shown[name].value ?? asked.choices[name];
        }
        remember();
        drawScripted();
      }
      return updatesSince(before);
    },

    showSlidersOf(method) {
      const before = shown;
      shown = { ...shown, ...structuredClone(shown.sliders[method]) };
      return updatesSince(before);
    },

    run() {
      ask("run");
      if (matchMedia("(max-width: 900px)").matches) {
        document.getElementById("actions").scrollIntoView({ behavior: "smooth" });
      }
    },

    openTab(id) {
      const comparing = id === "compare-tab";
      if (shown && comparing !== asked.comparing) act({ comparing });
    },

    stop: () => act({ stopped_at: asked.clock + 1, shortcut: null }),
    shortcut: (name) => ask("change", { shortcut: name }),

    // The server has named the class that a shortcut stands for or, with null, has learnt the labels.
    picked(reply) {
      const [askedAt, target] = JSON.parse(reply || "[]");
      if (askedAt !== asked.asked_at) return;
      if (target === null) return act();
      if (asked.shortcut) asked.choices.target = target;
      ask(asked.shortcut ? asked.reason : "load", { shortcut: null });
    },

    resetSliders() {
      const ofSlider = (key) => key === "threshold" || key.startsWith(`${shown.method.value}/`);
      const kept = Object.entries(asked.choices).filter(([key]) => !ofSlider(key));
      ask("change", { choices: Object.fromEntries(kept) });
    },

    setPhoto: (photo) => ask("change", { photo }),

    // An upload has ended. It may have been replaced meanwhile, or its run stopped.
    settlePhoto(photo, outcome) {
      if (asked.photo !== photo) return;
      const reason = asked.stopped_at > asked.asked_at ? "load" : asked.reason;
      ask(reason, { photo: { ...photo, ...outcome } });
    },
  });
}
