// Brings the page into line with a new drawing. What is the same stays in place, with its focus, selection and scroll.

const handlers = ["onclick", "onchange", "onsubmit"];

function patchChildren(parent, ...content) {
  const next = [...h("div", content).childNodes];
  const old = [...parent.childNodes];
  next.forEach((node, i) => (old[i] ? patch(old[i], node) : parent.append(node)));
  old.slice(next.length).forEach((node) => node.remove());
}

function patch(old, next) {
  if (old.nodeName !== next.nodeName || old.classList?.value !== next.classList?.value) {
    old.replaceWith(next);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== next.data) old.data = next.data;
  } else if (old.nodeName === "CANVAS") {
    Object.assign(old, { plan: next.plan, ariaLabel: next.ariaLabel }); // the rest belongs to Chart.js
  } else if (!isHeld(old)) {
    patchAttributes(old, next);
    patchChildren(old, [...next.childNodes]);
  }
}

/** An element of the class "still" does not change under the pointer or the focus. A touch leaves no pointer. */
function isHeld(element) {
  const pointedAt = element.matches(".still:hover") && !app.touched;
  return pointedAt || element.matches(".still:focus-within");
}

function patchAttributes(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style")
      old.style.cssText = value; // the security policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
  for (const name of handlers) old[name] = next[name];
}
