// The page's state: all that the visitor has chosen. PageState in state.py documents its fields.
// Controls write to it, and each event sends all of it. Replies to an older state are ignored.

const advnoise = (window.advnoise = {});
{
  const KEY = "advnoise-asked";
  let state; // a PageState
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
      sessionStorage.setItem(KEY, JSON.stringify(state));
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
    Object.assign(state, changes).clock += 1;
    remember();
    send("input");
  };

  const ask = (reason, changes) => {
    act({ question: state.clock + 1, ...changes, reason, asked_at: state.clock + 1 });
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

  // Note which parts have output, so that the next load can say if the server has lost it.
  addEventListener("pagehide", () => {
    if (state?.page !== state?.earlier_page || !shown) return;
    const html = (id) => document.getElementById(id)?.innerHTML ?? sent[id] ?? "";
    const parts = ["verdict", ...Object.keys(shown.subjects)];
    state.showed = parts.filter((id) => html(id).includes('<div class="work">'));
    if (document.querySelector("#verdict .running")) state.showed.push("run");
    remember();
  });

  Object.assign(advnoise, {
    connect,
    stateJson: () => JSON.stringify(state),
    shown: (name) => shown[name].value,

    async start(defaults, properties, names) {
      trigger = await connected;
      [state, shown, components] = [{ ...defaults, ...remembered() }, properties, names];
      if (!state.photo.source) {
        state.photo.problem ||= `The upload of "${state.photo.name}" was cut short. Add it again.`;
      }
      drawScripted();
      const page = crypto.getRandomValues(new Uint32Array(4)).join("-");
      ask("load", { shortcut: null, question: state.question, page, showing: {}, comparing: false });
    },

    subscribe(name, draw) {
      scripted[name] = draw;
      if (shown) draw(shown[name]);
    },

    // Gradio also fires change events for values that `show` sets. Those are not recorded.
    choose(name, value, { perMethod = false, asks = true } = {}) {
      value ??= ""; // an emptied number
      if (!shown) return;
      const overrules = name === "target" && state.shortcut;
      if (JSON.stringify(value) === JSON.stringify(shown[name].value) && !overrules) return;
      shown[name].value = value;
      state.choices[perMethod ? `${shown.method.value}/${name}` : name] = value;
      if (overrules) state.shortcut = null;
      asks ? ask("change") : act();
    },

    // Record a choice that was made outside its control. The control is then updated.
    set: (name, value) => ask("change", { choices: { ...state.choices, [name]: value } }),

    show(reply) {
      const [clock, properties] = JSON.parse(reply);
      const before = shown;
      if (clock === state.clock) {
        shown = properties;
        Object.assign(state, { showing: shown.subjects, earlier_page: state.page, showed: [] });
        for (const name in shown.subjects) sent[name] = shown[name].value ?? sent[name];
        for (const name of Object.keys(scripted)) {
          if (name in state.choices) state.choices[name] = shown[name].value ?? state.choices[name];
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
      if (shown && comparing !== state.comparing) act({ comparing });
    },

    stop: () => act({ stopped_at: state.clock + 1, shortcut: null }),
    shortcut: (name) => ask("change", { shortcut: name }),

    // The server sends the class for a shortcut, or null once a model's labels are known.
    picked(reply) {
      const [askedAt, target] = JSON.parse(reply || "[]");
      if (askedAt !== state.asked_at) return;
      if (target === null) return act();
      if (state.shortcut) state.choices.target = target;
      ask(state.shortcut ? state.reason : "load", { shortcut: null });
    },

    resetSliders() {
      const ofSlider = (key) => key === "threshold" || key.startsWith(`${shown.method.value}/`);
      const kept = Object.entries(state.choices).filter(([key]) => !ofSlider(key));
      ask("change", { choices: Object.fromEntries(kept) });
    },

    setPhoto: (photo) => ask("change", { photo }),

    // An upload has ended. It may have been replaced meanwhile, or its run stopped.
    settlePhoto(photo, outcome) {
      if (state.photo !== photo) return;
      const reason = state.stopped_at > state.asked_at ? "load" : state.reason;
      ask(reason, { photo: { ...photo, ...outcome } });
    },
  });
}
