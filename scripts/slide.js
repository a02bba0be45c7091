// Measures the slide that is showing, once it has stopped changing. scripts/deck.py runs this in the page.
async () => {
  const notebook = jupyterapp.shell.currentWidget.content;
  const showing = () => notebook.widgets.filter((cell) => cell.hasClass("jp-deck-mod-visible"));
  const frame = () => new Promise(requestAnimationFrame);
  const height = (cell) => cell.node.getBoundingClientRect().height;

  for (let last, still = 0; still < 4; await frame()) {
    const now = showing().map(height).join();
    still = now === last ? still + 1 : 0;
    last = now;
  }

  const measure = (cell) => {
    const parts = [...cell.node.querySelectorAll("*")].filter((part) => part.checkVisibility());
    const hasText = (part) => [...part.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    const texts = parts.filter((part) => hasText(part) && part.getBoundingClientRect().width > 1);
    const edge = notebook.node.getBoundingClientRect().right;
    const isCut = (part) => {
      const style = getComputedStyle(part);
      // A form field scrolls by design, and an ellipsis says that there is more.
      if (part.matches("input, textarea, select") || style.textOverflow === "ellipsis") return false;
      if (part.clientWidth <= 1 || !part.innerText?.trim()) return false;
      const sideways = style.overflowX !== "visible" && part.scrollWidth > part.clientWidth + 2;
      const down = style.overflowY !== "visible" && part.scrollHeight > part.clientHeight + 4;
      return sideways || down || part.getBoundingClientRect().right > edge + 1;
    };
    return {
      index: notebook.widgets.indexOf(cell),
      height: height(cell),
      smallest_type: Math.min(99, ...texts.map((part) => parseFloat(getComputedStyle(part).fontSize))),
      is_cut: parts.some(isCut),
      has_widget: parts.some((part) => part.matches(".jupyter-widgets")),
      lacks_picture: parts.some((part) => part.matches("img") && !part.naturalWidth),
    };
  };
  const frameOf = notebook.node.querySelector(".jp-WindowedPanel-outer");
  return { cells: showing().map(measure), overflow: frameOf.scrollHeight - frameOf.clientHeight };
};
