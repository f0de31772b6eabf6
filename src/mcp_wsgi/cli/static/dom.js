// Builds the page. Whatever a server says is only ever added as text.

export function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== false)
      node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((each) => each || each === 0));
  return node;
}

export const stack = (...children) => make("div", { class: "stack" }, ...children);
export const row = (...children) => make("div", { class: "row" }, ...children);
export const quiet = (text) => make("p", { class: "quiet text" }, text);
export const pre = (text, kind) => make("pre", { class: kind, tabindex: 0 }, text);
export const folded = (title, ...children) =>
  make("details", {}, make("summary", {}, title), stack(...children));

// The second click of a double click is none: by then another button may lie under the pointer.
export function button(label, action, attributes = {}) {
  const click = (event) => event.detail < 2 && action(event.currentTarget);
  const keydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  return make("button", { type: "button", click, keydown, ...attributes }, label);
}

export function copyButton(text) {
  return button("Copy", async (pressed) => {
    await navigator.clipboard.writeText(text);
    pressed.textContent = "Copied";
    setTimeout(() => (pressed.textContent = "Copy"), 1500);
  });
}

// Buttons that each show one view. A view is made when it is first wanted.
export function switcher(views) {
  const shown = stack();
  const buttons = Object.entries(views).map(([label, view]) =>
    button(label, (pressed) => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === pressed);
      shown.replaceChildren(view());
    }),
  );
  buttons[0].click();
  return stack(buttons.length > 1 && row(buttons), shown);
}

export const cost = (characters) =>
  `${characters.toLocaleString("en")} characters, about ${Math.ceil(characters / 4).toLocaleString("en")} tokens`;
