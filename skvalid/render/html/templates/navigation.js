"use strict";
(() => {
  // MLflow shows the page as a blob in a sandboxed frame, where a link to "#x" goes nowhere.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    const target = link && document.getElementById(link.getAttribute("href").slice(1));
    if (!target) return;
    link.closest("nav details")?.removeAttribute("open");
    unfold(target);
    // The browser's own jump saves the position first, so that Back returns to it.
    if (window === window.top) return;
    event.preventDefault();
    target.scrollIntoView();
  });

  function unfold(target) {
    for (let part = target; part; part = part.parentElement) {
      if (part instanceof HTMLDetailsElement) part.open = true;
    }
  }

  const linked = document.getElementById(location.hash.slice(1));
  if (linked) unfold(linked);
  linked?.scrollIntoView();

  // On a phone a wide table's rows become blocks, in which each cell needs its heading.
  for (const table of document.querySelectorAll(".scroll table")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    if (headings.length <= 3) continue;
    table.classList.add("stacked");
    for (const cell of table.querySelectorAll("td:not(:first-child)")) {
      if (cell.textContent.trim()) cell.dataset.heading = headings[cell.cellIndex];
    }
  }

  // Paper cannot be unfolded, so the folded checks are open while the page prints.
  let unfolded = [];
  addEventListener("beforeprint", () => {
    if (document.getElementById("print-all")?.checked === false) return;
    unfolded = [...document.querySelectorAll("details.printable:not([open])")];
    for (const part of unfolded) part.open = true;
  });
  addEventListener("afterprint", () => {
    for (const part of unfolded.splice(0)) part.open = false;
  });
})();
