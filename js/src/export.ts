// The report, CSV, SVG and PNG files, and the Python call.

import { button, h, type Part, setText, whenChanged } from "./dom";
import type { Kernel } from "./kernel";
import { standalone } from "./plot";

/** Browsers refuse to make a canvas with a longer side. */
const LONGEST_CANVAS = 16_000;

export function exportMenu(kernel: Kernel): Part {
  const note = h("span", { class: "pv-muted", role: "status" });
  const call = h("code", { class: "pv-call" });
  const action = (label: string, work: () => Promise<string>) =>
    button(label, async () => {
      note.textContent = "Working…";
      note.textContent = await work().catch((error: Error) => error.message);
    });
  const save = (extension: string, blob: Blob | null) =>
    download(`${kernel.state.file}.${extension}`, blob);
  // Asked for each time: a variable in it may have changed, and the page does not hear of that.
  async function loadCall() {
    const { call: text = "" } = await kernel.ask({ type: "call" });
    setText(call, text);
  }
  const showCall = whenChanged(([offered]: [boolean, string]) => {
    note.textContent = ""; // it spoke of the view before
    setText(call, "");
    if (offered) loadCall().catch(() => {});
  });
  const copy = action("Copy Python call", () => loadCall().then(() => copyText(call)));
  const report = action("Report", async () => {
    const { html = "" } = await kernel.ask({ type: "report" });
    return save("html", new Blob([html], { type: "text/html" }));
  });
  const csv = action("CSV", async () => {
    // The byte order mark tells spreadsheets that the file is UTF-8.
    return save("csv", new Blob(["\ufeff", (await kernel.ask({ type: "csv" })).csv ?? ""]));
  });
  const svg = action("SVG", async () => {
    return save("svg", new Blob([await standalone(kernel.state.picture).toSVG()]));
  });
  const png = action("PNG", async () => {
    const view = await standalone(kernel.state.picture).runAsync();
    const canvas = await view.toCanvas(Math.min(2, LONGEST_CANVAS / (view.height() + 200)));
    return save("png", await new Promise((done) => canvas.toBlob(done)));
  });
  const tray = h("div", { class: "pv-tray", hidden: "" }, report, csv, svg, png, copy, note, call);
  const toggle = button("Export", () => {
    tray.hidden = !tray.hidden;
    toggle.ariaExpanded = String(!tray.hidden);
    update();
  });
  toggle.ariaExpanded = "false";
  for (const control of [toggle, svg, png]) control.dataset.local = "";
  function update() {
    const { controls, stage } = kernel.state;
    copy.hidden = !controls.actions.includes("call");
    showCall([!copy.hidden && !tray.hidden, tray.hidden ? "" : stage]);
  }
  return { el: h("div", { class: "pv-export" }, toggle, tray), update };
}

function download(name: string, blob: Blob | null): string {
  if (!blob) return "The browser could not draw the picture. Try SVG.";
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  document.body.append(link); // VS Code hears the click only of a link that is on the page
  link.click();
  link.remove();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return `Saved ${name}`;
}

async function copyText(source: HTMLElement): Promise<string> {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return "Copied";
  } catch {
    // Plain HTTP and some frames have no clipboard.
    getSelection()?.selectAllChildren(source);
    return "Selected: copy it with the keyboard";
  }
}
