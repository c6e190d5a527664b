// Building blocks. Every string becomes a text node or an attribute's value, never markup.

/** h("p.note", {title: "…"}, children…) makes an element. Children may be nested lists; blank ones are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return furnish(element, children);
}

function svg(tag, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), children);
}

function furnish(element, children) {
  const options = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(options)) {
    if (name === "style") Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    else if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child);
  const wraps = element instanceof HTMLElement && element.nodeName !== "OPTION";
  element.replaceChildren(...(wraps ? shown.flatMap(breakable) : shown));
  return element;
}

/** A card is half a row wide, where there is room for two, unless its kind is "wide". */
function card(title, explanation, body, { kind, tools } = {}) {
  return h(
    kind ? `section.card.${kind}` : "section.card",
    h("header", h("div", h("h2", title), explanation && h("p.muted", explanation)), tools),
    body,
  );
}

function wideCard(title, explanation, body, tools) {
  return card(title, explanation, body, { kind: "wide", tools });
}

function heading(title, summary, tools) {
  return h("header.heading", h("div", h("h1", title), summary && h("p.muted", summary)), tools);
}

function empty(title, advice) {
  return h(".empty", h("strong", title), advice && h("p", advice));
}

function failure(error) {
  return h(".notice.alarm", { role: "alert" }, sentence(error.message));
}

function notices(kind, texts) {
  return texts?.map((text) => h(`.notice.${kind}`, sentence(text)));
}

function tile(label, value, detail) {
  return h(".tile", h("span.muted", label), h("strong", value), h("small.muted", detail));
}

function meter(share, colour) {
  const style = { width: `${100 * Math.max(0, Math.min(1, share || 0))}%`, background: colour ?? "var(--accent)" };
  return h("span.meter", { "aria-hidden": "true" }, h("i", { style }));
}

function measured(share, text, colour) {
  return h("span.measured", meter(share, colour), h("span", text));
}

function badge(text, kind) {
  return h(kind ? `span.badge.${kind}` : "span.badge", text);
}

/** choices are [value, label] pairs. */
function select(label, choices, current, choose) {
  return h(
    "label.field",
    h("span", label),
    h(
      "select",
      { name: label, onchange: (event) => choose(event.target.value) },
      choices.map(([value, text]) => h("option", { value, selected: value === current }, text)),
    ),
  );
}

function askFor(input, action, submit) {
  const box = h("input", {
    required: true,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": input.placeholder,
    ...input,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    submit(event.target.querySelector("input").value);
  };
  return h("form.ask", { onsubmit }, box, h("button.primary", action));
}

/** Says, as a further sentence, that a list shows only some of its things. */
function cutNote(most, count, which, things) {
  return count > most ? ` The ${most} ${which} of ${whole(count)} ${things} are shown.` : "";
}

/** Lets a name that is too long for a phone's column wrap at its underscores. All else is left as it is. */
function breakable(text) {
  if (typeof text !== "string" || !/\S{16}/.test(text)) return [text];
  return text.split(/(?<=_)/).flatMap((part, i) => (i > 0 ? [document.createElement("wbr"), part] : [part]));
}
