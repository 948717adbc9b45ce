// Draws the tables whose data page_rows.c has written. Names only ever become text nodes.
(() => {
  const MORE_LINES = 200;
  const LAYERS = [
    ["entry", "into the kernel and back"],
    ["dispatch", "finding the call and its file"],
    ["vfs", "generic checks of the file layer"],
    ["op", "the work itself"],
    ["unsplit", "too little evidence to place it"],
  ];
  const OP = 3;
  const SUMS = ["calls", "errors", "bytes", "cpu", "margin", "wait", "stall", "waited", "polled", "offloaded"];
  const LISTS = ["errnos", "parts", "reasons"];

  // ---- Figures, as src/model/numbers.c writes them ----

  // C rounds a tie to the even digit.
  function fixed(value, digits) {
    const scaled = value * 10 ** digits;
    const isTie = Number.isInteger(value * 8) && scaled % 1 === 0.5;
    return (isTie ? (2 * Math.round(scaled / 2)) / 10 ** digits : value).toFixed(digits);
  }

  function duration(ns) {
    if (!Number.isFinite(ns)) return "-";
    if (!ns) return "0";
    const units = [["ns", 1, 999.5], ["us", 1e3, 999.5], ["ms", 1e6, 999.5], ["s", 1e9, 9999.5], ["h", 3600e9, 999.5]];
    const [name, size] = units.find(([, size, limit]) => ns / size < limit) ?? ["d", 86400e9];
    return fixed(ns / size, Number(ns / size < 9.95)) + name;
  }

  function count(value) {
    if (!Number.isFinite(value)) return "-";
    if (value <= 99999) return fixed(value, 0);
    let prefix = 0;
    for (value /= 1000; value >= 999.5 && prefix < 5; prefix++) value /= 1000;
    return fixed(value, (value < 9.995) + (value < 99.95)) + "kMGTPE"[prefix];
  }

  const percent = (share) => (Number.isFinite(share) ? `${fixed(100 * share, Number(share > 0 && share < 0.0995))}%` : "");
  const each = (ns, row) => (ns === null || !row.calls ? null : ns / row.calls);

  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children);
    return element;
  }

  // ---- Rows, and their sums ----

  function pairs(flat) {
    const map = new Map();
    for (let i = 0; i < flat.length; i += 2) map.set(flat[i], flat[i + 1]);
    return map;
  }

  function rowOf([call, first, second, calls, errors, bytes, cpu, margin, wait, stall, waited, p50, p99, max,
    layers, errnos, parts, reasons, hottest, partial, polled = null, offloaded = null]) {
    return {
      names: [call, first, second], calls, errors, bytes, cpu, margin, wait, stall, waited, p50, p99, max,
      layers, errnos: pairs(errnos), parts: pairs(parts), reasons: pairs(reasons), hottest, partial, polled, offloaded,
    };
  }

  const plus = (a, b) => (b === null ? a : a + b);
  const larger = (a, b) => (b === null ? a : Math.max(a, b));

  // Percentiles cannot be added up. The largest p99 is a bound, and is shown as one.
  function total(rows) {
    const sum = { rows, p50: null, p99: null, max: null, layers: LAYERS.map(() => null) };
    for (const key of SUMS) sum[key] = rows.reduce((all, row) => plus(all, row[key]), null);
    for (const key of LISTS) sum[key] = new Map();
    let unparted = 0;
    for (const row of rows) {
      sum.p99 = larger(sum.p99, row.p99);
      unparted += row.parts.size ? 0 : row.layers[OP];
      sum.max = larger(sum.max, row.max);
      row.layers.forEach((ns, i) => (sum.layers[i] = plus(sum.layers[i], ns)));
      for (const key of LISTS) {
        for (const [name, value] of row[key]) sum[key].set(name, (sum[key].get(name) ?? 0) + value);
      }
    }
    if (sum.parts.size && unparted) sum.parts.set("other", (sum.parts.get("other") ?? 0) + unparted);
    return sum;
  }

  const ranked = (map) => [...map].sort((a, b) => b[1] - a[1]);
  const folderOf = (path) => (path.includes("/") ? path.slice(0, path.lastIndexOf("/") + 1) : "(no folder)");

  // ---- One table ----

  function explore(section) {
    const data = JSON.parse(section.firstElementChild.textContent);
    const rows = data.rows.map(rowOf);
    const keys = [data.noun, ...data.keys];
    const marked = (row, value) => (value === null ? "-" : `${data.estimated ? "~" : ""}${count(value)}${row.partial && value ? "+" : ""}`);

    // A view gathers the rows by one of their names, and calls each by the others.
    const views = keys.flatMap((key, index) => (key ? [{ key, index, of: (row) => row.names[index] }] : []));
    const pathIndex = keys.findIndex((key) => key === "file" || key === "path");
    if (pathIndex > 0) views.push({ key: "folder", of: (row) => folderOf(row.names[pathIndex]) });
    if (views.length > 1) views.push({ key: "nothing" });

    const columns = [
      { key: "calls", heading: `${data.noun}s`, cell: (row) => [marked(row, row.calls)] },
      { key: "errors", heading: "errors", cell: (row) => [marked(row, row.errors), make("small", "", ranked(row.errnos)[0]?.[0] ?? "")] },
      { key: "cpu", heading: "CPU time", cell: (row) => [duration(row.cpu), make("small", "", data.cpu && row.cpu !== null ? percent(row.cpu / data.cpu) : "")] },
      { key: "each", heading: `CPU per ${data.noun}`, value: (row) => each(row.cpu, row), cell: (row) => [duration(each(row.cpu, row))] },
      { key: "stall", heading: "stalled", cell: (row) => [duration(row.stall)] },
      { key: "wait", heading: "all waits", cell: (row) => [duration(row.wait)] },
      { key: "p99", heading: "99% within", cell: (row) => [(row.rows && row.p99 !== null ? "\u2264" : "") + duration(row.p99)] },
      { key: "max", heading: "longest", cell: (row) => [duration(row.max)] },
    ];

    const state = { view: views[keys[1] ? 1 : 0], sort: data.sort, descending: true };
    let lines = [];
    let longest = 1;

    function order(list) {
      const column = columns.find(({ key }) => key === state.sort);
      const value = column?.value ?? ((row) => row[state.sort]);
      const compare = column
        ? (a, b) => (value(a.row) ?? -1) - (value(b.row) ?? -1)
        : (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name));
      return list.sort((a, b) => (state.descending ? compare(b, a) : compare(a, b)));
    }

    function nameOf(row, view) {
      const others = row.names.filter((name, index) => name && index !== view.index);
      return [...new Set(others)].join(" ");
    }

    function matches(row, words) {
      row.text ??= [...row.names, ...LISTS.flatMap((key) => [...row[key].keys()])].join(" ").toLowerCase();
      return words.every((word) => row.text.includes(word));
    }

    function gather(found, view) {
      if (!view.of || views.length === 1) return found.map((row) => ({ row, name: nameOf(row, {}), id: views.length === 1 && row.names[0] }));
      const groups = new Map();
      for (const row of found) {
        const name = view.of(row);
        if (!groups.has(name)) groups.set(name, []);
        groups.get(name).push(row);
      }
      return [...groups].map(([name, members]) => ({
        name,
        id: view.index === 0 && name,
        row: members.length > 1 ? total(members) : members[0],
        aside: members.length > 1 ? `${members.length} rows` : nameOf(members[0], view),
      }));
    }

    function bar(row) {
      const element = make("div", "bar");
      const add = (colour, name, ns) => {
        if (!(ns > 0)) return;
        const piece = element.appendChild(make("i", colour));
        piece.style.width = `${(100 * ns) / longest}%`;
        piece.title = `${name} ${duration(ns)}`;
      };
      LAYERS.forEach(([name], index) => {
        let rest = row.layers[index];
        for (const [part, ns] of name === "op" ? ranked(row.parts) : []) {
          add(`op-${part}`, part, ns);
          rest -= ns;
        }
        add(name, name, rest);
      });
      return element;
    }

    function details(row) {
      const list = (heading, items) => (items.length ? [make("div", "", make("b", "", heading), make("dl", "", ...items.flat()))] : []);
      const item = (colour, name, text, aside = "") => [make("dt", "", make("span", colour && `key ${colour}`, name)), make("dd", "", text, make("small", "", aside))];
      const time = (ns) => duration(ns) + (row.calls > 1 ? `, or ${duration(ns / row.calls)} each` : "");
      const fact = (name, value, text) => (value === null || value === undefined || value === "" ? [] : [item("", name, text)]);
      return make("div", "facts",
        ...list("CPU time, by layer", LAYERS.flatMap(([name, meaning], i) => (row.layers[i] ? [item(name, name, time(row.layers[i]), meaning)] : []))),
        ...list("The work, by subsystem", ranked(row.parts).map(([name, ns]) => item(`op-${name}`, name, time(ns)))),
        ...list("Waits, by reason", ranked(row.reasons).map(([name, ns]) => {
          const isStall = data.stalls.includes(name);
          return item(isStall ? "stall" : "wait", name, duration(ns), isStall ? "a stall: it held work up" : "an event, as when idle");
        })),
        ...list("Errors", ranked(row.errnos).map(([name, value]) => item("", name, marked(row, value)))),
        ...list("More", [
          ...fact("median", row.p50, duration(row.p50)),
          ...fact("95% interval", each(row.margin, row), `\u00b1${duration(each(row.margin, row))} each`),
          ...fact("calls that waited", row.waited || null, count(row.waited)),
          ...fact("bytes", row.bytes, marked(row, row.bytes)),
          ...fact("waited for readiness", row.polled, count(row.polled)),
          ...fact("went to a worker", row.offloaded, count(row.offloaded)),
          ...fact("hottest function", row.hottest, row.hottest),
          ...fact("+", row.partial || null, "some of its calls may be in (other)"),
        ]));
    }

    function wideLine(className, child) {
      const cell = make("td", "", child);
      cell.colSpan = columns.length + 1;
      return make("tr", className, cell);
    }

    // Returns its lines. Each knows the line that it was opened from.
    function draw(list, from, most, parent) {
      const drawn = list.slice(from, from + most).map((entry) => line(entry, parent));
      const rest = list.slice(from + most);
      if (rest.length) {
        const sum = total(rest.flatMap(({ row }) => row.rows ?? [row]));
        const button = make("button", "", `Show more: ${rest.length} rows, with ${marked(sum, sum.calls)} ${data.noun}s and ${duration(sum.cpu)} of CPU time`);
        const more = Object.assign(wideLine("more", button), { parent });
        button.onclick = () => {
          const added = draw(list, from + most, MORE_LINES, parent);
          more.replaceWith(...added);
          added[0].querySelector("button").focus();
        };
        drawn.push(more);
      }
      return drawn;
    }

    const isWithin = (element, ancestor) => Boolean(element?.parent) && (element.parent === ancestor || isWithin(element.parent, ancestor));

    function line({ row, name, aside = "", id }, parent) {
      const button = make("button", "", make("b", "", name), " ", make("span", "faint", aside));
      const element = make("tr", parent ? "line child" : "line", make("td", "name", button, bar(row)),
        ...columns.map(({ key, cell }) => make("td", `of-${key}`, ...cell(row))));
      if (id) element.id = `${data.noun}-${id}`;
      element.parent = parent;
      button.setAttribute("aria-expanded", false);
      element.onclick = () => {
        const opens = button.getAttribute("aria-expanded") === "false";
        if (String(getSelection()) && element.contains(getSelection().anchorNode)) return;
        button.setAttribute("aria-expanded", opens);
        while (isWithin(element.nextElementSibling, element)) element.nextElementSibling.remove();
        if (!opens) return;
        const children = (row.rows ?? []).map((member) => ({ row: member, name: nameOf(member, state.view) }));
        element.after(Object.assign(wideLine("detail", details(row)), { parent: element }), ...draw(order(children), 0, data.lines, element));
      };
      return element;
    }

    const filter = Object.assign(make("input"), { type: "search", placeholder: "a name, ENOENT, disk", size: 24 });
    const choice = make("select", "", ...views.map(({ key }) => make("option", "", key)));
    const status = make("output", "faint");
    const body = make("tbody");
    const headings = [{ key: "name", heading: "name" }, ...columns].map(({ key, heading }) => {
      const button = make("button", "", heading);
      button.onclick = () => {
        state.descending = state.sort === key ? !state.descending : key !== "name";
        state.sort = key;
        refresh();
      };
      return Object.assign(make("th", key === "name" ? key : `of-${key}`, button), { key });
    });

    function refresh(wanted) {
      const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
      const found = words.length ? rows.filter((row) => matches(row, words)) : rows;
      const sum = total(found);
      lines = order(gather(found, state.view));
      longest = lines.reduce((most, { row }) => Math.max(most, row.cpu), 1);
      choice.value = state.view.key;
      status.textContent = found.length
        ? `${found.length} of ${rows.length} rows: ${marked(sum, sum.calls)} ${data.noun}s, ${marked(sum, sum.errors)} errors, ${duration(sum.cpu)} of CPU time`
        : "No row has all of those words.";
      for (const heading of headings) {
        heading.setAttribute("aria-sort", heading.key !== state.sort ? "none" : state.descending ? "descending" : "ascending");
      }
      body.replaceChildren(...draw(lines, 0, Math.max(data.lines, 1 + lines.findIndex(({ id }) => id === wanted))));
    }

    // The picture shows whole calls, so its links undo any filter and any other view.
    function follow(hash) {
      if (!hash.startsWith(`#${data.noun}-`)) return;
      const id = decodeURIComponent(hash.slice(1));
      filter.value = "";
      state.view = views[0];
      refresh(id.slice(data.noun.length + 1));
      const target = document.getElementById(id);
      target?.classList.add("found");
      target?.click();
      target?.querySelector("button").focus({ preventScroll: true });
      target?.scrollIntoView();
    }

    filter.oninput = () => refresh();
    choice.onchange = () => {
      state.view = views[choice.selectedIndex];
      refresh();
    };
    body.onkeydown = (event) => {
      const buttons = [...body.querySelectorAll("button")];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const before = { ArrowRight: "false", ArrowLeft: "true" }[event.key];
      if (step) buttons[buttons.indexOf(event.target) + step]?.focus();
      if (before && event.target.getAttribute("aria-expanded") === before) event.target.click();
      if (step || before) event.preventDefault();
    };
    addEventListener("hashchange", () => follow(location.hash));
    addEventListener("click", ({ target }) => target.hash && follow(target.hash));
    section.append(
      make("div", "controls", make("label", "", "Filter ", filter), views.length > 1 ? make("label", "", "Group by ", choice) : "", status),
      make("table", "rows", make("thead", "", make("tr", "", ...headings)), body));
    refresh();
    follow(location.hash);
  }

  document.querySelectorAll(".explorer").forEach(explore);
})();
