document.addEventListener("DOMContentLoaded", () => {
  // A picture opens at its full size, unless it is a link already.
  for (const picture of document.querySelectorAll("article img")) {
    if (picture.closest("a")) continue;
    const link = Object.assign(document.createElement("a"), {
      href: picture.src,
      className: "enlarge",
      title: "Enlarge the picture",
    });
    picture.replaceWith(link);
    link.append(picture);
  }

  // On a phone, site.css shows each row of a wider table as a block, with these labels.
  for (const table of document.querySelectorAll("article table.docutils")) {
    const labels = [...table.querySelectorAll("thead th")].map((cell) => cell.textContent.trim());
    if (labels.length < 3) continue;
    table.classList.add("stacked");
    for (const cell of table.querySelectorAll("tbody td")) {
      cell.dataset.label = labels[cell.cellIndex];
    }
  }

  // Long names break only in a table that would not fit otherwise.
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
  const fit = () => {
    for (const table of document.querySelectorAll("article table.docutils")) {
      table.classList.remove("tight");
      const boxes = [table.parentElement, ...table.querySelectorAll("td")];
      table.classList.toggle("tight", boxes.some(overflows));
    }
  };
  fit();
  addEventListener("resize", fit);
});
