// Zoom, search and keys. CHARACTER_WIDTH must be that of flame.c.
(() => {
  const CHARACTER_WIDTH = 6.7;
  const LEAST_WIDTH = 740; // of the legend
  const svg = document.getElementById("flame");
  const searchButton = svg.querySelector(".search");
  const nextButton = svg.querySelector(".next");
  const idleButton = svg.querySelector(".idle");
  const status = svg.querySelector(".status");
  const height = svg.viewBox.baseVal.height;

  // A frame's left edge and width are shares of the whole graph. Callers come before callees.
  const frames = [...svg.querySelectorAll("g[data-x]")].map((group) => {
    const { name } = group.dataset;
    const [title, box, label] = group.children;
    const y = Number(box.getAttribute("y"));
    return { group, title, box, label, name, y };
  });
  let hits = [];
  let pattern = null;
  let showsIdle = false;
  let zoomed = frames[0];
  let chosen = frames[0];

  function measure() {
    for (const frame of frames) {
      const { x, w, allX, allW } = frame.group.dataset;
      frame.left = Number(showsIdle ? allX : x);
      frame.width = Number(showsIdle ? allW : w);
    }
  }

  function shorten(name, pixels) {
    const room = Math.floor((pixels - 6) / CHARACTER_WIDTH);
    if (room < 3) return "";
    return name.length > room ? name.slice(0, room - 2) + ".." : name;
  }

  // One unit is one pixel, so that text keeps its size in a narrow window.
  function zoom(target) {
    svg.setAttribute("width", "100%");
    const pixels = Math.max(LEAST_WIDTH, Math.floor(svg.getBoundingClientRect().width));
    svg.setAttribute("width", pixels);
    svg.setAttribute("viewBox", `0 0 ${pixels} ${height}`);
    zoomed = target;
    for (const frame of frames) {
      const from = Math.max(0, ((frame.left - target.left) / target.width) * pixels);
      const to = Math.min(pixels, ((frame.left + frame.width - target.left) / target.width) * pixels);
      frame.shown = to - from > 0.01;
      frame.group.style.display = frame.shown ? "" : "none";
      frame.box.setAttribute("x", from);
      frame.box.setAttribute("width", Math.max(0, to - from));
      frame.label.setAttribute("x", from + 3);
      frame.label.textContent = shorten(frame.name, to - from);
    }
  }

  // Text such as `operator(` is no regular expression, and is taken literally.
  function compile(text) {
    try {
      return new RegExp(text, "i");
    } catch {
      return { test: (name) => name.toLowerCase().includes(text.toLowerCase()) };
    }
  }

  function mark() {
    let matched = 0;
    let countedTo = 0;
    hits = [];
    for (const frame of frames) {
      const hit = Boolean(pattern?.test(frame.name)) && frame.width > 0;
      frame.group.classList.toggle("hit", hit);
      // A match within another is not counted twice.
      if (hit && frame.left >= countedTo - 1e-6) {
        matched += frame.width;
        countedTo = frame.left + frame.width;
        hits.push(frame);
      }
    }
    hits.sort((a, b) => b.width - a.width);
    searchButton.textContent = pattern ? `Matched ${(100 * matched).toFixed(1)}%` : "Search";
    nextButton.textContent = "";
  }

  // The widest comes first. One that is too narrow to see gets the caller around it enlarged.
  function next() {
    if (!hits.length) return;
    const index = (hits.indexOf(chosen) + 1) % hits.length;
    const hit = hits[index];
    if (!hit.shown || hit.width < zoomed.width / 100) {
      const around = frames.filter((frame) => frame.y >= hit.y && holds(frame, hit));
      zoom(around.find((frame) => frame.width <= 100 * hit.width) ?? hit);
    }
    choose(hit);
    nextButton.textContent = `Next (${index + 1} of ${hits.length})`;
    hit.box.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function search() {
    const text = prompt("Frames that match this text or regular expression, in any case", "");
    pattern = text ? compile(text) : null;
    mark();
    choose(frames[0]);
    next();
  }

  function toggleIdle() {
    if (!idleButton) return;
    showsIdle = !showsIdle;
    idleButton.textContent = showsIdle ? "Hide idle time" : "Show idle time";
    measure();
    zoom(frames[0]);
    mark();
  }

  function choose(frame) {
    if (!frame) return;
    chosen.group.classList.remove("chosen");
    chosen = frame;
    chosen.group.classList.add("chosen");
    status.textContent = frame.title.textContent;
  }

  const middle = (frame) => frame.left + frame.width / 2;
  const holds = (outer, inner) => outer.left < middle(inner) && middle(inner) < outer.left + outer.width;
  const visible = (test) => frames.filter((frame) => frame.shown && test(frame));
  const widest = (list) => list.reduce((a, b) => (b.width > a.width ? b : a), list[0]);

  function callees() {
    const above = visible((frame) => frame.y < chosen.y && holds(chosen, frame));
    return above.filter((frame) => frame.y === above[0].y);
  }

  const keys = {
    ArrowUp: () => choose(widest(callees())),
    ArrowDown: () => choose(visible((frame) => frame.y > chosen.y && holds(frame, chosen)).pop()),
    ArrowLeft: () => choose(visible((frame) => frame.y === chosen.y && frame.left < chosen.left).pop()),
    ArrowRight: () => choose(visible((frame) => frame.y === chosen.y && frame.left > chosen.left)[0]),
    Enter: () => zoom(chosen),
    Escape: () => zoom(frames[0]),
    "/": search,
    n: next,
    i: toggleIdle,
  };

  if (!frames.length) return;
  for (const frame of frames) {
    frame.group.onclick = () => zoom(frame);
    frame.group.onmouseenter = () => choose(frame);
  }
  svg.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  svg.querySelector(".reset").onclick = keys.Escape;
  searchButton.onclick = search;
  nextButton.onclick = next;
  if (idleButton) idleButton.onclick = toggleIdle;
  addEventListener("resize", () => zoom(zoomed));
  if (svg === document.documentElement) svg.focus({ preventScroll: true });
  measure();
  zoom(zoomed);
})();
