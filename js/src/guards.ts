// Keeps input from doing what the user did not mean.

/** To a notebook, plain keys are commands, such as "d d" to delete the cell. */
export function keepKeys(root: HTMLElement) {
  root.addEventListener("keydown", (event) => {
    const shortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (!shortcut && !(event.shiftKey && event.key === "Enter")) event.stopPropagation();
  });
}

/**
 * A double click presses a button once, unless it is marked `data-repeats`. Nor does it press a
 * control that its first click moved under the pointer.
 */
export function dropStrayClicks(root: HTMLElement) {
  let first: EventTarget | null = null;
  function check(event: MouseEvent) {
    const actsOnce = (event.target as Element).matches("button:not([data-repeats])");
    if (event.detail < 2) first = event.target;
    else if (event.target !== first || actsOnce) event.stopPropagation();
  }
  root.addEventListener("click", check, { capture: true });
}

/** Disables every control but those marked `data-local`, which need no kernel. */
export function disableControls(root: HTMLElement) {
  const controls = ":is(button, input, select):not([data-local])";
  for (const control of root.querySelectorAll<HTMLButtonElement>(controls)) control.disabled = true;
  root.querySelector("[role=listbox]")?.setAttribute("aria-disabled", "true");
}
