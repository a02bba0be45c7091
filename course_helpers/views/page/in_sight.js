// While a question waits, the kernel is busy. So every page that is open on that kernel must have something
// to press, even if the question is under a collapsed heading, or was asked in another browser tab.

const PINGS_BEFORE_FLOATING = 4; // the panel gets this long to appear in its own place

function keepQuestionInSight(model, copies) {
  let unseenPings = 0;
  let floating;

  function removeFloating() {
    floating?.remove();
    floating = undefined;
  }

  // The kernel sends a ping twice a second for as long as a question waits.
  function onPing() {
    const isCleared = copies.wasDrawn && copies.roots.size === 0;
    model.send({ event: "pong", cleared: isCleared });

    const isSeen = [...copies.roots].some((root) => root.checkVisibility({ visibilityProperty: true }));
    unseenPings = isSeen || isCleared ? 0 : unseenPings + 1;
    if (unseenPings === 0) removeFloating();
    if (unseenPings >= PINGS_BEFORE_FLOATING) floating ??= floatQuestion(model);
    floating?.stayForNextPing(removeFloating);
  }

  model.on("msg:custom", ({ event }) => {
    if (event === "ping") onPing();
  });
  model.on("change:parts", () => {
    if (model.get("parts").question) return;
    unseenPings = 0;
    removeFloating();
  });
  return removeFloating;
}

// Draws the question in a corner of the window, above the notebook.
function floatQuestion(model) {
  const box = document.body.appendChild(document.createElement("div"));
  box.className = "mcp floating";
  box.setAttribute("role", "dialog");
  box.textContent = "The kernel is waiting for your answer.";
  const panel = drawPanel(model, box, ["question", "problem"]);
  let timer;

  return {
    remove() {
      clearTimeout(timer);
      panel.stop();
      box.remove();
    },
    // The pings end without a word if the kernel is restarted.
    stayForNextPing(onSilence) {
      clearTimeout(timer);
      timer = setTimeout(onSilence, 10_000);
    },
  };
}
