// Zoom and search. WIDTH and CHARACTER_WIDTH must be those of flame.c.
(() => {
  const WIDTH = 1200;
  const CHARACTER_WIDTH = 6.7;
  const svg = document.getElementById("flame");
  const searchButton = svg.querySelector(".search");
  // A frame's left edge and width are shares of the whole graph.
  const frames = [...svg.querySelectorAll("g[data-x]")].map((group) => {
    const { name, x, w } = group.dataset;
    const [, box, label] = group.children;
    return { group, box, label, name, left: Number(x), width: Number(w) };
  });

  function shorten(name, pixels) {
    const room = Math.floor((pixels - 6) / CHARACTER_WIDTH);
    if (room < 3) return "";
    return name.length > room ? name.slice(0, room - 2) + ".." : name;
  }

  function zoom(left, width) {
    for (const frame of frames) {
      const from = Math.max(0, ((frame.left - left) / width) * WIDTH);
      const to = Math.min(WIDTH, ((frame.left + frame.width - left) / width) * WIDTH);
      frame.group.style.display = to - from > 0.01 ? "" : "none";
      frame.box.setAttribute("x", from);
      frame.box.setAttribute("width", Math.max(0, to - from));
      frame.label.setAttribute("x", from + 3);
      frame.label.textContent = shorten(frame.name, to - from);
    }
  }

  function search(text) {
    let matched = 0;
    let countedTo = 0;
    for (const frame of frames) {
      const hit = Boolean(text) && frame.name.includes(text);
      frame.group.classList.toggle("hit", hit);
      // Callers come before their callees, so a match within another is not counted twice.
      if (hit && frame.left >= countedTo - 1e-9) {
        matched += frame.width;
        countedTo = frame.left + frame.width;
      }
    }
    searchButton.textContent = text ? `Matched ${(100 * matched).toFixed(1)}%` : "Search";
  }

  for (const frame of frames) frame.group.onclick = () => zoom(frame.left, frame.width);
  svg.querySelector(".reset").onclick = () => zoom(0, 1);
  searchButton.onclick = () => search(prompt("Frames that contain", ""));
  zoom(0, 1);
})();
