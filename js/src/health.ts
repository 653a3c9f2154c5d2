// Whether the kernel is there and listening, and what the controls should say if it is not.

import type { Controls } from "./messages";

const BUSY_MS = 1500;
const SILENT_SECONDS = 15;
const BUSY =
  "The kernel is busy, and will answer when the running cell ends. To go on now, interrupt the kernel.";
const ENDINGS: Record<string, string> = {
  starting: "the kernel restarted",
  restarting: "the kernel restarted",
  autorestarting: "the kernel restarted",
  terminating: "the kernel was shut down",
  dead: "the kernel was shut down",
};

/** The part of Jupyter's kernel connection that is used here. Not every host has one. */
export interface Connection {
  status: string;
  connectionStatus: string;
  isDisposed: boolean;
  statusChanged: Record<"connect" | "disconnect", (slot: () => void) => void>;
}

export class Health {
  /** Null if the host says that there is no kernel, and undefined if it does not say. */
  #connection: Connection | null | undefined;
  #ending = "";
  #heardAt = performance.now();
  #everHeard = false;
  #askedAt: number | undefined;

  constructor(connection: Connection | null | undefined, signal?: AbortSignal) {
    this.#connection = connection;
    const notice = () => {
      this.#ending ||= ENDINGS[connection?.status ?? ""] ?? "";
    };
    connection?.statusChanged?.connect(notice);
    signal?.addEventListener("abort", () => connection?.statusChanged?.disconnect(notice));
  }

  /** Why the kernel that made this widget is gone for good, if it is. */
  get ending(): string {
    if (this.#connection === null) return "there is no kernel";
    return this.#ending || (this.#connection?.isDisposed ? "the kernel was shut down" : "");
  }

  get waiting(): boolean {
    return this.#askedAt !== undefined;
  }

  /** The user has asked for something. */
  asked() {
    this.#askedAt ??= performance.now();
  }

  /** A message has come. One that is not an `answer` may be from a thread of a busy kernel. */
  heard(answer: boolean) {
    this.#heardAt = performance.now();
    this.#everHeard = true;
    if (answer) this.#askedAt = undefined;
  }

  /** The kernel's `controls`, less what is no longer known to be true. */
  correct(controls: Controls): Controls {
    const running = controls.status === "running";
    if (this.ending) {
      const cause = `${running ? "Stopped because" : "The controls are off because"} ${this.ending}`;
      const stopped = running ? ({ status: "partial", text: "Stopped" } as const) : {};
      return { ...controls, ...stopped, actions: [], note: `${cause}. Run the cell again.` };
    }
    if ((this.#connection?.connectionStatus ?? "connected") !== "connected") {
      const text = running ? "Not connected" : controls.text;
      return { ...controls, text, note: "The page has lost its connection to the kernel." };
    }
    const now = performance.now();
    const busy = now - (this.#askedAt ?? now) > BUSY_MS;
    const silent = Math.floor((now - this.#heardAt) / 1000);
    const unsure = running && silent >= SILENT_SECONDS && !(this.#connection && this.#everHeard);
    return {
      ...controls,
      ...(busy && { note: BUSY }),
      ...(unsure && { text: `No news from the kernel for ${silent} s` }),
    };
  }
}
