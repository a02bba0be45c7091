// Outside a cell's editor, Jupyter takes each key for a command: x cuts the cell, and Shift+Enter runs it.
// So a panel keeps the keys that are pressed in it, until Escape or a click gives them back.

function keepKeysInside(root) {
  root.dataset.lmSuppressShortcuts = "true"; // JupyterLab's and Notebook's own way to say so
  root.tabIndex = -1; // a click on any text in the panel now puts the focus here, and not on the cell

  root.addEventListener("keydown", (event) => {
    const isCommand = event.ctrlKey || event.metaKey;
    if (event.isComposing) return;
    if (event.key === "Escape") {
      focusCell(root);
    } else if (isCommand && event.key === "s") {
      passToJupyter(root, event);
    } else if (event.key === "Enter" && isSubmit(event)) {
      event.preventDefault();
      if (!event.repeat) event.target.closest(".part").querySelector("button").click();
    } else if (event.key.length === 1 && !isCommand && event.target === root) {
      entryOf(root)?.focus(); // the character then arrives in the field
    }
    event.stopPropagation();
  });
}

// In a box for JSON, Enter alone starts a new line.
function isSubmit(event) {
  const hasModifier = event.shiftKey || event.ctrlKey || event.metaKey;
  return event.target.matches(hasModifier ? FIELDS : "input");
}

// Without this, Ctrl+S would open the browser's dialog and not save the notebook.
function passToJupyter(root, event) {
  event.preventDefault();
  root.parentElement.dispatchEvent(new KeyboardEvent("keydown", event));
}

// When the button that had the focus is removed or disabled, the focus must not fall to the cell.
function keepFocus(root) {
  const entry = entryOf(root);
  const isLost = !root.contains(document.activeElement) || document.activeElement.disabled;
  if (isLost && root.querySelector("button, iframe")) {
    (entry ?? root).focus({ preventScroll: true });
  } else if (isLost) {
    focusCell(root); // a question has been answered, and its panel is about to go
  }
  entry?.scrollIntoView({ block: "nearest" });
}

function focusCell(root) {
  root.closest(".jp-Cell")?.focus({ preventScroll: true });
}
