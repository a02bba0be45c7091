"""Paging through a lesson as an instructor would, with its cells run, and measuring each slide."""

from dataclasses import dataclass
from pathlib import Path

from scripts.lab_browser import PANEL, Lab

MEASURE = Path(__file__).with_name("slide.js").read_text(encoding="utf-8")
SMALLEST_TYPE = 15  # pixels, for captions and labels: prose is 22 and code 18
DRAWN = """() => {
    const widgets = [...document.querySelectorAll('.jp-Deck .jp-OutputArea-output.jupyter-widgets')];
    const pictures = [...document.querySelectorAll('.jp-Deck img')];
    return widgets.every(w => w.childElementCount) && pictures.every(p => p.src && p.complete);
}"""


@dataclass(frozen=True)
class Cell:
    index: int
    height: float
    smallest_type: float
    is_cut: bool
    has_widget: bool
    lacks_picture: bool

    def faults(self) -> list[str]:
        faults = {
            f"has type of only {self.smallest_type:.0f} px": self.smallest_type < SMALLEST_TYPE,
            "has a part that is cut off or needs scrolling": self.is_cut,
            "has a picture that did not load": self.lacks_picture,
        }
        return [fault for fault, applies in faults.items() if applies]


@dataclass(frozen=True)
class Slide:
    cells: list[Cell]
    overflow: int  # pixels below the bottom of the screen


def page_through(lab: Lab, pictures: Path | None = None) -> list[Slide]:
    """Run the open lesson, then press Space from its first cell to its last."""
    page = lab.page
    page.wait_for_selector(".jp-Deck .jp-deck-mod-visible")
    lab.run_all(watched=False)
    page.wait_for_function(DRAWN)
    last = page.evaluate(f"{PANEL}.content.widgets.length") - 1
    page.evaluate(f"{PANEL}.content.widgets[0].node.focus(); {PANEL}.content.deselectAll()")
    slides: list[Slide] = []
    while True:
        page.wait_for_function(f"document.activeElement === {PANEL}.content.activeCell.node")
        active = page.evaluate(f"{PANEL}.content.activeCellIndex")
        if not slides or active > slides[-1].cells[-1].index:
            measured = page.evaluate(MEASURE)
            slides.append(Slide([Cell(**cell) for cell in measured["cells"]], measured["overflow"]))
            if pictures:
                page.screenshot(path=pictures / f"{len(slides):02}.png")
        if active == last:
            return slides
        page.keyboard.press("Space")
        page.wait_for_function(f"{PANEL}.content.activeCellIndex > {active}", timeout=30_000)
