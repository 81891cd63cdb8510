"use strict";
// A table that is wider than the screen says so.
for (const box of document.querySelectorAll(".scroll")) {
  const cue = document.createElement("p");
  cue.className = "cue";
  cue.textContent = "Scroll sideways for more columns →";
  box.before(cue);
  const update = () => (cue.hidden = box.scrollWidth <= box.clientWidth + 1);
  new ResizeObserver(update).observe(box);
  update();
}
