"use strict";
(async () => {
  // This undoes _plotly_js in page.py.
  const [length, letters] = document.getElementById("plotly-packed").textContent.split(" ");
  const packed = new DataView(new ArrayBuffer((letters.length / 5) * 4));
  for (let place = 0, word = 0; place < letters.length; place++) {
    const code = letters.charCodeAt(place);
    word = word * 85 + (code === 126 ? 60 : code) - 35;
    if (place % 5 < 4) continue;
    packed.setUint32(((place - 4) / 5) * 4, word);
    word = 0;
  }
  const stream = new Response(packed.buffer.slice(0, Number(length))).body;
  const script = document.createElement("script");
  script.textContent = await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).text();
  document.head.append(script);

  const { template, config } = JSON.parse(document.getElementById("figure-style").textContent);
  const NARROW = 470;
  const waiting = new Set(document.querySelectorAll("figure"));

  // With a viewBox, print can scale a figure to the sheet without drawing it again.
  function makeScalable(plot) {
    for (const svg of plot.querySelectorAll("svg.main-svg")) {
      svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
    }
  }

  function narrowed({ data, layout, narrow }) {
    const small = { ...layout, font: { size: 10 }, margin: { l: 8, r: layout.margin?.r ? 76 : 16, t: layout.xaxis2 ? 40 : 12, b: 8 } };
    small.showlegend = false;
    small.height = narrow.height ?? layout.height;
    for (const name of ["xaxis", "yaxis", "xaxis2", "yaxis2"].filter((name) => name in layout)) {
      const title = { ...layout[name].title, font: { size: 10 }, standoff: 6 };
      small[name] = { ...layout[name], ...narrow[name], title };
    }
    return { data: data.map((trace, place) => (place ? trace : { ...trace, ...narrow.grid })), layout: small };
  }

  // Plotly's legend is only as wide as the plot, so beside long names it would fill the figure.
  function writeKey(frame, entries) {
    const items = entries.map(([glyph, colour, name]) => {
      const [item, mark] = [document.createElement("span"), document.createElement("span")];
      mark.textContent = glyph;
      mark.style.color = colour;
      item.append(mark, ` ${name}`);
      return item;
    });
    frame.querySelector(".legend-line").replaceChildren(...items);
  }

  function draw(frame) {
    waiting.delete(frame);
    const plot = frame.querySelector(".plot");
    const view = JSON.parse(frame.querySelector("script").textContent)[frame.dataset.view ?? 0];
    // A page in a hidden frame has no width yet.
    const width = plot.clientWidth || 800;
    const isNarrow = width < NARROW;
    const { data, layout } = isNarrow ? narrowed(view) : view;
    writeKey(frame, isNarrow ? view.narrow.key : []);
    plot.style.height = `${layout.height}px`;
    frame.dataset.width = width;
    // Without a drag mode, a swipe scrolls the page. The buttons switch zooming on.
    const settings = { ...config, displayModeBar: isNarrow ? false : "hover" };
    Plotly.newPlot(plot, data, { ...layout, template, width, dragmode: false }, settings);
    makeScalable(plot);
  }

  // A folded figure waits until it is opened, since only then does it have its width.
  function unfolded() {
    return [...waiting].filter((frame) => !frame.closest("details:not([open])"));
  }

  function choose(frame, control, label) {
    frame.dataset.view = control.value;
    frame.querySelector(".printed-view b").textContent = label;
    for (const button of frame.querySelectorAll(".switch button")) {
      button.setAttribute("aria-pressed", button === control);
    }
    draw(frame);
  }

  function distance(frame) {
    return Math.abs(frame.getBoundingClientRect().top);
  }

  // One figure at a time, the nearest first, so that a long report responds while it draws.
  let timer;
  function drawWaiting() {
    clearTimeout(timer);
    const frames = unfolded();
    document.body.dataset.drawn = frames.length === 0;
    if (frames.length === 0) return;
    timer = setTimeout(drawWaiting);
    draw(frames.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
  }

  for (const frame of waiting) {
    for (const button of frame.querySelectorAll(".switch button")) {
      button.addEventListener("click", () => choose(frame, button, button.textContent));
    }
    const menu = frame.querySelector(".switch select");
    menu?.addEventListener("change", () => choose(frame, menu, menu.selectedOptions[0].text));
  }

  document.addEventListener("toggle", drawWaiting, true);
  addEventListener("beforeprint", () => unfolded().forEach(draw));
  addEventListener("resize", () => {
    if (matchMedia("print").matches) return;
    for (const frame of document.querySelectorAll("figure[data-width]")) {
      const width = frame.querySelector(".plot").clientWidth;
      if (width !== Number(frame.dataset.width)) waiting.add(frame);
    }
    clearTimeout(timer);
    timer = setTimeout(drawWaiting, 150);
  });
  drawWaiting();
})();
