// The browser's half of panel.py. It draws the parts, and sends each press together with what was typed.
// panel.py joins the files of this folder into one module, so they call each other without imports.

const FIELDS = "input, select, textarea";

export default () => {
  const copies = { roots: new Set(), wasDrawn: false }; // an output can be on the page more than once
  return {
    initialize({ model }) {
      return keepQuestionInSight(model, copies);
    },

    render({ model, el }) {
      hideStandIns(model, el);
      const panel = drawPanel(model, el);
      const stopRelaying = relayForApp(model, panel.root);
      copies.roots.add(panel.root);
      copies.wasDrawn = true;
      return () => {
        copies.roots.delete(panel.root);
        stopRelaying();
        panel.stop();
      };
    },
  };
};

// A stand-in says what to run when the panel is not live. This style hides it for as long as we are drawn.
function hideStandIns(model, container) {
  const style = container.appendChild(document.createElement("style"));
  style.textContent = `.${model.get("stand_in_class")} { display: none !important; }`;
}

// Draws the parts that `names` lists, or all parts, and keeps them up to date until `stop` is called.
function drawPanel(model, container, names) {
  const root = container.appendChild(document.createElement("div"));
  root.className = "mcp panel mathjax_ignore";
  const drawn = new Map(); // for each part's name, its element and its markup

  function draw() {
    const hadFocus = root.contains(document.activeElement);
    for (const [name, markup] of Object.entries(model.get("parts"))) {
      if (!names || names.includes(name)) drawPart(name, markup);
    }
    showPickedForm(root);
    enableButtons(root, model.get("busy"));
    if (hadFocus) keepFocus(root);
  }

  function drawPart(name, markup) {
    if (!drawn.has(name)) {
      const element = root.appendChild(document.createElement("div"));
      element.className = `part ${name}`;
      drawn.set(name, { element });
    }
    const part = drawn.get(name);
    if (part.markup === markup) return; // so that what is being typed there stays
    part.markup = markup;
    part.element.innerHTML = markup;
    part.element.scrollTop = part.element.scrollHeight;
    if (name === "question" && markup) scrollTo(part.element);
  }

  function onMessage({ event, text }) {
    if (event === "received") root.classList.remove("sent");
    const entry = entryOf(root);
    if (event === "retype" && entry && !entry.value) {
      entry.setRangeText(text, 0, 0, "select"); // selected, so that typing the next question replaces it
    }
  }

  root.addEventListener("change", ({ target }) => {
    if (target.matches(".picker")) draw();
  });
  root.addEventListener("click", ({ target, detail: clicks }) => {
    // The second half of a double click could land on the next question.
    if (target.matches("button") && clicks < 2) press(model, root, target);
  });
  keepKeysInside(root);
  model.on("msg:custom", onMessage);
  model.on("change:parts", draw);
  model.on("change:busy", draw);
  draw();

  function stop() {
    model.off("msg:custom", onMessage);
    model.off("change:parts", draw);
    model.off("change:busy", draw);
  }
  return { root, stop };
}

// The field of the chat box. Other panels have none.
function entryOf(root) {
  return root.querySelector(".entry input");
}

function shownFields(element) {
  return [...element.querySelectorAll(FIELDS)].filter((field) => !field.closest("[hidden]"));
}

function press(model, root, button) {
  const fields = shownFields(button.closest(".part"));
  const typed = fields.map((field) => field.value);
  const entry = entryOf(root);
  entry?.focus({ preventScroll: true }); // the next thing to do in a chat is to type
  root.classList.add("sent"); // before sending, which throws once the kernel has been restarted
  model.send({ event: "press", button: button.value, typed });
  if (fields.includes(entry)) entry.value = "";
}

// The inspector has a form for each thing that a server offers, and shows the form that is picked.
function showPickedForm(root) {
  const picked = root.querySelector(".picker")?.value;
  for (const element of root.querySelectorAll("[data-pick]")) {
    element.hidden = element.dataset.pick !== picked;
  }
}

function enableButtons(root, isBusy) {
  const state = isBusy ? "busy" : "idle";
  for (const button of root.querySelectorAll("[data-while]")) {
    button.disabled = button.dataset.while !== state;
  }
}

// More than once: after Run All, the cells above take their real height only as they scroll past.
function scrollTo(element) {
  for (const milliseconds of [0, 300, 900]) {
    setTimeout(() => element.scrollIntoView({ block: "nearest" }), milliseconds);
  }
}
