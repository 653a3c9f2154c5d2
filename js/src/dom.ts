// Small helpers for building the page. Strings only ever become text nodes, never markup.

import type { Content, State } from "./messages";

/** A piece of the widget. */
export interface Part<Own = Content> {
  el: HTMLElement;
  update(state: State & Own): void;
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const el = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) el.setAttribute(name, value);
  el.append(...children);
  return el;
}

export function button(label: string, onClick: () => void, attributes = {}): HTMLButtonElement {
  const el = h("button", { type: "button", ...attributes }, label);
  el.addEventListener("click", onClick);
  return el;
}

/** Sets the text, and hides the element when there is none. */
export function setText(el: HTMLElement, text: string) {
  if (el.textContent !== text) el.textContent = text;
  el.hidden = !text;
}

/** Calls `draw` only for a value that differs from the last, so that focus survives updates. */
export function whenChanged<T>(draw: (value: T) => void): (value: T) => void {
  let last: string | undefined;
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== last) draw(value);
    last = key;
  };
}

export function hasFocus(el: Element): boolean {
  return el.matches(":focus-within");
}
